import { labelOf } from "../backends/upstream.ts";
import { isLoopback } from "../base/loopback.ts";
import type { Settings } from "./schema.ts";
import { DEFAULT_TENANT } from "./tenants.ts";
import { findMisfit } from "./upstream-schema.ts";

export interface Conflict {
  path: PropertyKey[];
  message: string;
}

/** The first fault that lies between settings, each of which is valid alone. */
export function findConflict(settings: Settings): Conflict | undefined {
  const [first] = conflictsIn(settings);
  return first;
}

function* conflictsIn({ host, keys, tenants, allow_anonymous, upstreams }: Settings) {
  const at = (path: PropertyKey[], message: string): Conflict => ({ path, message });

  if (keys.length === 0 && !allow_anonymous && !isLoopback(host)) {
    const way = "Set --api-key, or --allow-anonymous to let everyone in";
    yield at(["host"], `other machines could reach this address, and there are no keys. ${way}`);
  }
  for (const index of repeatsIn(keys.map(({ key }) => key))) {
    yield at(["keys", index, "key"], "this key is listed twice");
  }

  const known = new Set(keys.length > 0 ? keys.map(({ tenant }) => tenant) : [DEFAULT_TENANT]);
  for (const name of Object.keys(tenants)) {
    if (!known.has(name)) yield at(["tenants", name], "no key belongs to this tenant");
  }

  for (const index of repeatsIn(upstreams.map(({ name }) => name))) {
    yield at(["upstreams", index, "name"], "another upstream has this name. Give each its own");
  }
  for (const [index, upstream] of upstreams.entries()) {
    const [misfit, reason] = findMisfit(upstream) ?? [];
    if (misfit && reason) yield at(["upstreams", index, misfit], reason);

    for (const place of repeatsIn(upstream.urls.map(labelOf))) {
      yield at(["upstreams", index, "urls", place], "this worker is listed twice");
    }
    // Any text would be a key that opens an upstream which does not check it.
    const isShared = keys.length > 0 || upstreams.some((each) => !each.forward_key || each.api_key);
    if (upstream.forward_key && isShared) {
      const message =
        "clients bring their own keys only if every upstream forwards them, and there are no others";
      yield at(["upstreams", index, "forward_key"], message);
    }
  }
}

/** The places of the values that have come before. */
function repeatsIn(values: string[]): number[] {
  const firstPlaces = new Map([...values.entries()].reverse().map(([at, value]) => [value, at]));
  return values.flatMap((value, at) => (firstPlaces.get(value) === at ? [] : [at]));
}
