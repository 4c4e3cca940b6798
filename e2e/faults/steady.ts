import { setTimeout as pause } from "node:timers/promises";
import { auditMemory, readMemoryGauge } from "./audit-memory.ts";
import { eventually } from "./waiting.ts";

const MB = 1024 * 1024;

/** Room for compiled code and small caches. The cache of histories may grow beyond this. */
const HEAP_ALLOWANCE_MB = 16;
/** The allocator and the collector keep what they once needed. */
const RSS_ALLOWANCE_MB = 128;
/** PostgreSQL's pool may have grown to its ten, and a health check may be under way. */
const DESCRIPTOR_ALLOWANCE = 12;

/** Runs so many turns in one process, and compares it at rest after a third of them and after all. */
export async function steady(world, traffic, turns) {
  const { ledger } = world;
  const run = (count) => traffic.during(() => traffic.reach(ledger.countOf("turns") + count));

  await run(turns / 3);
  const early = await atRest(world, Number.POSITIVE_INFINITY);
  await run((2 * turns) / 3);
  const late = await atRest(world, early.descriptors + DESCRIPTOR_ALLOWANCE);

  const allowances = {
    "heap MB": HEAP_ALLOWANCE_MB + Math.max(0, late["cache MB"] - early["cache MB"]),
    "RSS MB": RSS_ALLOWANCE_MB,
    descriptors: DESCRIPTOR_ALLOWANCE,
  };
  for (const [name, allowance] of Object.entries(allowances)) {
    if (late[name] <= early[name] + allowance) continue;
    ledger.violated("leak", `${name} grew by more than ${allowance}`, { early, late });
  }
  return { early, late };
}

async function atRest({ router, engine, mcp, ledger }, mostDescriptors) {
  const life = router.current;
  if (!(await eventually(() => engine.openRequests() === 0))) {
    ledger.violated("leak", "upstream requests were left open", engine.openRequests());
  }

  // Connections that are kept for reuse are as many as the busiest moment needed.
  life.hangUp();
  mcp.closeIdle();
  engine.closeIdle();
  await pause(300);
  await eventually(() => life.descriptors() <= mostDescriptors, 50);

  await auditMemory(life, ledger, "after the agents' turns");

  const { rss, heapUsed, external } = await life.memory();
  return {
    "heap MB": Math.round((heapUsed + external) / MB),
    "cache MB": Math.round(Number(await readMemoryGauge(life, "cached")) / MB),
    "RSS MB": Math.round(rss / MB),
    descriptors: life.descriptors(),
  };
}
