import { expect, it, onTestFinished } from "vitest";
import { documents } from "../../src/documents/documents.ts";
import { Ingestion } from "../../src/retrieval/ingestion.ts";
import { MemoryBudget } from "../../src/server/memory-budget.ts";
import { eventually } from "./support.ts";

const NOTE = { filename: "a.txt", bytes: Buffer.from("A note") };

/** Starts a job for each tenant, whose file keeps its worker until the test ends. */
async function indexSlowFiles(tenants) {
  const [reading, stop, budget] = [[], new AbortController(), new MemoryBudget(2 ** 30, () => {})];
  const stopped = new Promise((resolve) => stop.signal.addEventListener("abort", resolve));
  const job = { file: { ...NOTE, bytes: 6 }, attempt: 1, postpone: async () => {}, release() {} };
  const forTenant = (tenant) => ({
    claimIngestion: async () => job,
    async *readPieces() {
      reading.push(tenant);
      await stopped;
      yield NOTE.bytes;
    },
  });

  const ingestion = new Ingestion({ files: { forTenant }, openAccount: (id) => budget.open(id) });
  const runs = await Promise.all(tenants.map((tenant) => ingestion.claim(tenant)));
  const ended = Promise.allSettled(runs.map((run) => run(stop.signal)));
  onTestFinished(async () => {
    stop.abort();
    await ended;
  });
  return reading;
}

it.each([
  ["its own tenant's", ["a", "a"], ["a"], "a"],
  ["other tenants'", ["a", "a", "b", "c"], ["a", "b"], "d"],
])("a turn's document does not wait for the indexing of %s", async (_, tenants, busy, tenant) => {
  const reading = await indexSlowFiles(tenants);
  await eventually(() => reading.length).toBeGreaterThanOrEqual(busy.length);
  const { signal } = new AbortController();
  expect(await documents.readText(NOTE, { tenant, signal })).toBe("A note");
  expect(reading.toSorted()).toEqual(busy);
});
