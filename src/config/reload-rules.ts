import { isDeepStrictEqual } from "node:util";
import type { Config } from "./schema.ts";

/** The sections of the configuration that a reload applies. The others need a restart. */
const RELOADED = ["upstreams", "keys", "tenants", "tenant_limits", "failover"];

/**
 * Throws if a reload would remove all keys or all upstreams. A file that is read while it is being
 * written may be empty, and a server without keys lets everyone in.
 */
export function refuseEmptied(current: Config, next: Config): void {
  for (const section of ["keys", "upstreams"] as const) {
    if (current[section].length > 0 && next[section].length === 0) {
      throw new Error(`The new settings have no ${section}. If that is meant, restart instead.`);
    }
  }
}

/** Returns the names of the changed settings that take effect only after a restart. */
export function changesNeedingRestart(first: Config, next: Config): string[] {
  // The other timeouts belong to the upstreams, and are reloaded with them.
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
