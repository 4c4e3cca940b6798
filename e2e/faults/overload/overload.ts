import { diceFor } from "../dice.ts";
import { Router } from "../router.ts";
import { startEngine } from "./engine.ts";
import { LOADS } from "./loads/all.ts";
import { SIZES } from "./sizes.ts";
import { Trials } from "./trials.ts";
import { startWatcher } from "./watcher.ts";

const LOADS_PER_MIX = 4;

/**
 * Sets up a router with default time-outs, for loads beside a second tenant. `plan.overload` has the
 * `size`, the `trials` as lists of loads that run together, the number of further random `mixes`, and
 * `isTimed`. `run` gives a row of figures for each trial.
 */
export async function startOverload({ plan, ledger, database, mcp, folder, complained }, progress) {
  const size = SIZES[plan.overload.size];
  const engine = await startEngine(size, folder);
  const watcher = await startWatcher();

  const paged = Object.entries(mcp.servers({ pages: 100, pageBytes: size.bytes(7e6) }));
  const servers = Object.fromEntries(paged.map(([name, server]) => [`paged-${name}`, server]));
  const settings = {
    db: database.location,
    upstreams: [...engine.upstreams, watcher.upstream],
    tenants: { narrow: { concurrency: 1 } },
    limits: size.limits,
    mcp: { ...size.mcp, allow: [mcp.urls.sse], servers: { ...mcp.servers(), ...servers } },
  };
  const crashed = ({ message }) => ledger.violated("died", progress.phase, message);
  const router = new Router(folder, settings, { crashed, complained });
  const trials = new Trials({ plan, ledger, database, mcp, size, router, watcher });

  async function run() {
    const rows = {};
    for (const names of trialsOf(plan)) {
      const title = names.join(" + ");
      progress.phase = `overload by ${title}`;
      rows[title] = await trials.run(title, names);
    }
    return rows;
  }

  async function stop() {
    await router.stop();
    watcher.stop();
    engine.stop();
  }
  return { run, stop };
}

function trialsOf({ seed, overload: { trials, mixes } }) {
  const dice = diceFor(seed, "mixes");
  const mixed = Array.from({ length: mixes }, () => {
    const left = Object.keys(LOADS).filter((name) => !LOADS[name].restarts);
    return Array.from({ length: LOADS_PER_MIX }, () => left.splice(dice.below(left.length), 1)[0]);
  });
  return [...trials, ...mixed];
}
