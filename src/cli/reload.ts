import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import type { Config } from "../config/schema.ts";
import { messageOf } from "../protocol/errors.ts";
import type { Router } from "../server/start-router.ts";

const RELOADED = ["upstreams", "keys", "tenants", "tenant_limits", "failover"];

/** On SIGHUP, reads the configuration again. A bad one changes nothing. */
export function reloadOnSignal(
  router: Router,
  first: Config,
  load: () => Config,
  log: Logger,
): void {
  let current = first;
  let reloading = Promise.resolve();

  async function reload(): Promise<void> {
    try {
      const next = load();
      refuseEmptied(current, next);
      await router.reload(next);
      current = next;

      log.info({ upstreams: next.upstreams.length, keys: next.keys.length }, "Reloaded.");
      const stale = needingRestart(first, next);
      if (stale.length > 0) log.warn(`A change to ${stale.join(", ")} takes effect at a restart.`);
    } catch (error) {
      log.error(`Not reloaded, so the settings stay as they were. ${messageOf(error)}`);
    }
  }

  process.on("SIGHUP", () => {
    reloading = reloading.then(reload);
  });
}

/** A file that is read while it is being written is empty, and would let everyone in. */
function refuseEmptied(current: Config, next: Config): void {
  for (const section of ["keys", "upstreams"] as const) {
    if (current[section].length > 0 && next[section].length === 0) {
      throw new Error(`The new settings have no ${section}. If that is meant, restart instead.`);
    }
  }
}

function needingRestart(first: Config, next: Config): string[] {
  // The time-outs of upstreams are reloaded with them.
  const fixedOf = ({ timeouts: { drain, unread, websocket }, ...config }: Config) =>
    new Map(
      Object.entries({
        ...config,
        "timeouts.drain": drain,
        "timeouts.unread": unread,
        "timeouts.websocket": websocket,
      }),
    );

  const [before, after] = [fixedOf(first), fixedOf(next)];
  return [...new Set([...before.keys(), ...after.keys()])].filter(
    (name) => !RELOADED.includes(name) && !isDeepStrictEqual(before.get(name), after.get(name)),
  );
}
