import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { auditDeletions } from "./audit-deletions.ts";
import { auditLocks } from "./audit-locks.ts";
import { auditTurns } from "./audit-turns.ts";
import { DATABASES } from "./databases.ts";
import { faultDealer } from "./deal-faults.ts";
import { Disk } from "./disk.ts";
import { startEngine } from "./engine.ts";
import { Ledger } from "./ledger.ts";
import { auditMcp, startMcpServers } from "./mcp-servers.ts";
import { startOverload } from "./overload/overload.ts";
import { Router } from "./router.ts";
import { steady } from "./steady.ts";
import { storm } from "./storm.ts";
import { Traffic } from "./traffic.ts";

/** Turns are cheaper in a process that is warm, and a leak shows only over many of them. */
const STEADY_SHARE = 0.7;
const PROGRESS_MS = 5000;

const SETTINGS = {
  timeouts: { first_byte: 1, idle: 1, unread: 1 },
  // The only worker has to stay in service, however often it fails.
  failover: { retries: 1, breaker_failures: 1_000_000, health_failures: 1_000_000 },
};

/**
 * One run on one database. `plan` has the `database`, `seed`, `kills`, `turns`, `agents` and
 * `overload`. Without `turns` there are no ordinary sessions, and without `overload` no loads.
 */
export async function runFaults(plan, { showProgress = () => {}, signal } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "callsign-faults-"));
  const ledger = new Ledger();
  const database = await DATABASES[plan.database](folder);
  const engine = await startEngine(plan.seed);
  const mcp = await startMcpServers(folder);

  let crashed;
  const crash = new Promise((_, reject) => {
    crashed = reject;
  });
  signal?.addEventListener("abort", () => crashed(new Error("The run was stopped.")));
  const complained = (line) => ledger.violated("reply", "the router logged a fault", line);
  const reached = { upstreams: [{ urls: [engine.url] }], mcp: { servers: mcp.servers() } };
  const settings = { ...SETTINGS, ...reached, db: database.location };
  const router = new Router(folder, settings, { crashed, complained });

  const disk = new Disk(database, ledger);
  const nextFault = faultDealer(plan);
  const world = { plan, ledger, database, engine, mcp, router, disk, nextFault };
  const progress = { phase: "storm" };
  const timer = setInterval(() => showProgress(progress.phase, ledger), PROGRESS_MS);
  let overload;

  try {
    const resources = plan.turns && (await Promise.race([runPhases(world, progress), crash]));
    await router.stop();
    if (plan.overload) overload = await startOverload({ ...world, folder, complained }, progress);
    const loads = await Promise.race([overload?.run(), crash]);
    return { counts: ledger.counts, violations: ledger.violations, resources, loads };
  } catch (cause) {
    throw new Error([cause.message, ...ledger.violations].join("\n"), { cause });
  } finally {
    clearInterval(timer);
    await Promise.all([router.stop(), overload?.stop()]);
    engine.stop();
    mcp.stop();
    await database.remove();
    rmSync(folder, { recursive: true, force: true });
  }
}

async function runPhases(world, progress) {
  const { plan, router, ledger } = world;
  const traffic = new Traffic(world);
  const steadyTurns = Math.ceil(plan.turns * STEADY_SHARE);

  await router.begin();
  await traffic.during(() => storm(world, traffic, plan.turns - steadyTurns));

  progress.phase = "steady";
  const missing = plan.turns - ledger.countOf("turns");
  const resources = await steady(world, traffic, Math.max(steadyTurns, missing));

  progress.phase = "audit of deletions";
  await auditDeletions(world);
  progress.phase = "audit of locks";
  await auditLocks(world);
  progress.phase = "audit of turns";
  await auditTurns(world);
  await auditMcp(world);
  return resources;
}
