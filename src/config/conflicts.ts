import { labelOf } from "../backends/upstream.ts";
import { isLoopback } from "../base/loopback.ts";
import type { Settings } from "./schema.ts";
import { DEFAULT_TENANT } from "./tenants.ts";
import { findSettingsConflict, rootsOf } from "./upstream-schema.ts";

/** What is wrong with the setting at `path`. */
export interface SettingProblem {
  path: PropertyKey[];
  message: string;
}

/** Returns the first conflict between settings that are each valid alone. */
export function findConflict(settings: Settings): SettingProblem | undefined {
  const [first] = conflictsIn(settings);
  return first;
}

function* conflictsIn({ host, keys, tenants, allow_anonymous, upstreams }: Settings) {
  const at = (path: PropertyKey[], message: string): SettingProblem => ({ path, message });

  if (keys.length === 0 && !allow_anonymous && !isLoopback(host)) {
    const advice = "Set --api-key, or --allow-anonymous to let everyone in";
    yield at(["host"], `other machines could reach this address, and there are no keys. ${advice}`);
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
    const [misfit, reason] = findSettingsConflict(upstream) ?? [];
    if (misfit && reason) yield at(["upstreams", index, misfit], reason);

    for (const place of repeatsIn(rootsOf(upstream).map(labelOf))) {
      yield at(["upstreams", index, "urls", place], "this worker is listed twice");
    }
    // With `forward_key`, Callsign accepts any text as a key and leaves the check to the upstream.
    // That text would also open every upstream that does not check it.
    const isShared = keys.length > 0 || upstreams.some((each) => !each.forward_key || each.api_key);
    if (upstream.forward_key && isShared) {
      const message =
        "clients bring their own keys only if every upstream forwards them, and there are no others";
      yield at(["upstreams", index, "forward_key"], message);
    }
  }
}

/** Returns the indexes of the values that repeat an earlier value. */
function repeatsIn(values: string[]): number[] {
  const firstIndexes = new Map([...values.entries()].reverse().map(([at, value]) => [value, at]));
  return values.flatMap((value, at) => (firstIndexes.get(value) === at ? [] : [at]));
}
