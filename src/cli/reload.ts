import pLimit from "p-limit";
import type { Logger } from "pino";
import { changesNeedingRestart, refuseEmptied } from "../config/reload-rules.ts";
import type { Config } from "../config/schema.ts";
import { messageOf } from "../protocol/errors.ts";
import type { Router } from "../server/start-router.ts";

/** Reloads the configuration on SIGHUP, one reload at a time. An invalid one changes nothing. */
export function reloadOnSignal(
  router: Router,
  first: Config,
  load: () => Config,
  log: Logger,
): void {
  let current = first;
  const oneAtATime = pLimit(1);

  async function reload(): Promise<void> {
    try {
      const next = load();
      refuseEmptied(current, next);
      await router.reload(next);
      current = next;

      log.info({ upstreams: next.upstreams.length, keys: next.keys.length }, "Reloaded.");
      const stale = changesNeedingRestart(first, next);
      if (stale.length > 0) log.warn(`A change to ${stale.join(", ")} takes effect at a restart.`);
    } catch (error) {
      log.error(`Not reloaded, so the settings stay as they were. ${messageOf(error)}`);
    }
  }

  process.on("SIGHUP", () => void oneAtATime(reload));
}
