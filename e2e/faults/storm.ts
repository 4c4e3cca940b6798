import { setTimeout as pause } from "node:timers/promises";
import { diceFor } from "./dice.ts";

const KILLS_PER_FULL_DISK = 20;

/** Kills the router `plan.kills` times and fills its disk now and then, over so many turns. */
export async function storm({ plan, router, disk, ledger }, traffic, turns) {
  const dice = diceFor(plan.seed, "storm");
  const fillEvery = Math.min(KILLS_PER_FULL_DISK, Math.floor(plan.kills / 2)) || 1;

  for (let kill = 0; kill < plan.kills; kill++) {
    const life = router.current;
    const fills = kill % fillEvery === 0;
    const diesFull = fills && (kill / fillEvery) % 2 === 1;

    if (!fills && dice.chance(0.1)) {
      // While it opens the database, and recovers from the last kill.
      await pause(dice.below(150));
    } else {
      await life.ready();
      await traffic.reach(Math.floor((turns * (kill + dice.below(100) / 100)) / plan.kills));
      await pause(dice.below(50));
    }

    if (fills) await disk.fill(life, dice);
    if (fills && !diesFull) {
      // The same process has to find its way back.
      await disk.free(life);
      await traffic.reach(ledger.countOf("turns") + plan.agents);
    }

    await life.kill();
    ledger.count("kills");
    if (diesFull) await disk.free(life);
    await router.begin();
  }
  await router.current.ready();
}
