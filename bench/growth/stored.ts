import { statSync } from "node:fs";
import Database from "better-sqlite3";
import { AGENT_TOOLS } from "../support/agent.ts";
import { ask, askOf } from "../support/ask.ts";
import { median, progress } from "../support/figures.ts";
import { HEADERS } from "../support/router.ts";
import { startOnFile } from "./jobs.ts";

const SIZES = [100_000, 1_000_000];
const REPEATS = 101;

/** An id as it would have been minted when response `n` was made, at ten responses a second. */
const idOf = (prefix: string, n: string) =>
  `'${prefix}_' || printf('%08x', 1790000000 + ${n} / 10) || lower(hex(randomblob(12)))`;

/** Copies the file's second turn, which has a call, until it holds so many responses. */
function fill(db: string, size: number): void {
  const file = new Database(db);
  const held = file.prepare("select max(seq) from responses").pluck().get();
  file.exec(`pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -500000;
    with recursive numbers(n) as (select ${held + 1} union all select n + 1 from numbers where n < ${size})
    insert into responses (seq, tenant, id, created_at, status, model, report, body)
      select n, tenant, ${idOf("resp", "n")}, created_at, status, model, report, body
      from responses cross join numbers where seq = 2;
    insert into items (tenant, id, call_id, response, role, native, body)
      select i.tenant, ${idOf("item", "r.seq")}, iif(i.call_id is null, null, ${idOf("call", "r.seq")}),
        r.seq, i.role, i.native, i.body
      from responses r cross join items i where r.seq > ${held} and i.response = 2`);
  file.close();
}

function jobsOn(router, old) {
  async function get(path: string) {
    const reply = await fetch(router.origin + path, { headers: HEADERS });
    if (!reply.ok) throw new Error(`${path}: ${await reply.text()}`);
    await reply.json();
  }
  const input = old.output.map(({ call_id }) => ({
    type: "function_call_output",
    call_id,
    output: "Sunny",
  }));

  return {
    "A new turn": () => ask(router, askOf("short", { input: "Hi" })),
    "A turn after an old response": () =>
      ask(router, askOf("short", { previous_response_id: old.id, input })),
    "Getting an old response": () => get(`/v1/responses/${old.id}`),
    "The console's list": () => get("/console/api/responses"),
    "The same, with a filter that nothing matches": () =>
      get("/console/api/responses?status=failed"),
    "Finding a `call_id`": () => get(`/console/api/find?id=${input[0].call_id}`),
  };
}

export async function measureStored(engine, { nodeFlags }) {
  const first = await startOnFile(engine);
  const { db } = first;
  const old = await ask(
    first,
    askOf("tools", { input: "Hi", stream: true, tools: AGENT_TOOLS.slice(0, 1) }),
  );
  await first.stop();

  const rows = new Map<string, number[]>();
  const note = (name: string, value: number) => rows.set(name, [...(rows.get(name) ?? []), value]);

  for (const size of SIZES) {
    progress(`${size} stored responses`);
    fill(db, size);
    const router = await startOnFile(engine, db, nodeFlags);
    note("The start", router.readyMs);

    for (const [name, job] of Object.entries(jobsOn(router, old))) {
      const times = [];
      for (let count = 0; count < REPEATS; count++) {
        const startedAt = performance.now();
        await job();
        times.push(performance.now() - startedAt);
      }
      note(name, median(times));
    }
    note("Memory afterwards, MB", router.megabytes());
    await router.stop();
    note("Disk, MB", statSync(db).size / 1e6);
  }
  return [...rows].map(([name, values]) => [name, ...values]);
}
