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
import { Router } from "./router.ts";
import { steady } from "./steady.ts";
import { storm } from "./storm.ts";
import { Traffic } from "./traffic.ts";

/** Turns are cheaper in a process that is warm, and a leak shows only over many of them. */
const STEADY_SHARE = 0.7;
const PROGRESS_MS = 5000;

/** One run on one database. `plan` has the `database`, `seed`, `kills`, `turns` and `agents`. */
export async function runFaults(plan, { showProgress = () => {}, signal } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "callsign-faults-"));
  const ledger = new Ledger();
  const database = await DATABASES[plan.database](folder);
  const engine = await startEngine(plan.seed);

  let crashed;
  const crash = new Promise((_, reject) => {
    crashed = reject;
  });
  signal?.addEventListener("abort", () => crashed(new Error("The run was stopped.")));
  const complained = (line) => ledger.violated("reply", "the router logged a fault", line);
  const router = new Router(folder, database.location, engine.url, { crashed, complained });

  const disk = new Disk(database, ledger);
  const world = { plan, ledger, database, engine, router, disk, nextFault: faultDealer(plan) };
  const progress = { phase: "storm" };
  const timer = setInterval(() => showProgress(progress.phase, ledger), PROGRESS_MS);

  try {
    const resources = await Promise.race([runPhases(world, progress), crash]);
    return { counts: ledger.counts, violations: ledger.violations, resources };
  } catch (cause) {
    throw new Error([cause.message, ...ledger.violations].join("\n"), { cause });
  } finally {
    clearInterval(timer);
    await router.stop();
    engine.stop();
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
  return resources;
}
