import { setImmediate } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { CpuShare } from "../../src/server/cpu-share.ts";

/** A share of the CPU on a clock that only the test moves. */
function startShare() {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const shed = [];
  const cpu = new CpuShare((event) => shed.push(event.reason));
  let isRunning = true;
  const turns = [];

  /** Starts streams, each of whose reads takes `readMs` of the thread. */
  function stream(tenant, count, readMs) {
    async function readOn() {
      await setImmediate();
      while (isRunning) {
        vi.advanceTimersByTime(readMs);
        await (cpu.pace(tenant) ?? setImmediate());
      }
    }
    for (let each = 0; each < count; each++) turns.push(cpu.run(tenant, readOn));
  }

  async function runFor(ms) {
    const end = performance.now() + ms;
    while (performance.now() < end) await setImmediate();
  }

  function end() {
    isRunning = false;
    return Promise.all(turns);
  }
  onTestFinished(() => void end());
  const outcomeFor = (tenant) =>
    cpu.run(tenant, async () => "served").catch(({ status, retryAfter }) => [status, retryAfter]);
  return { cpu, shed, stream, runFor, end, outcomeFor };
}

describe("more streams than the thread can serve", () => {
  it("have their tenant's new requests refused until they end, and no other tenant's", async () => {
    const { cpu, shed, stream, runFor, end, outcomeFor } = startShare();
    stream("a", 300, 1);
    await runFor(2000);

    expect(await outcomeFor("a")).toEqual([503, "1"]);
    expect([await outcomeFor("b"), cpu.pace("b"), shed]).toEqual(["served", undefined, ["cpu"]]);
    await end();
    expect(await outcomeFor("a")).toBe("served");
  });

  it("have a new tenant refused too, if each is another tenant's", async () => {
    const { stream, runFor, outcomeFor } = startShare();
    for (let tenant = 0; tenant < 300; tenant++) stream(`tenant ${tenant}`, 1, 1);
    await runFor(2000);
    expect(await outcomeFor("new")).toEqual([503, "1"]);
  });
});

it.each([
  ["many streams that the thread keeps up with", 300, 0.1],
  ["few streams on a thread that is slow for some other reason", 100, 10],
])("no request is refused beside %s", async (_, count, readMs) => {
  const { stream, runFor, outcomeFor } = startShare();
  stream("a", count, readMs);
  await runFor(3000);
  expect(await outcomeFor("a")).toBe("served");
});
