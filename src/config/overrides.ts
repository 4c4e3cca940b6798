import { isJsonObject, type JsonObject } from "../base/json.ts";
import { OPTIONS, variableOf } from "./options.ts";

/** The flags that were given, by name. */
export type Flags = Map<string, unknown>;

/** A setting from a flag or a variable, which overrides the file. */
export interface Override {
  /** The setting's path in the configuration file. */
  path: PropertyKey[];
  value: unknown;
  /** The flag or variable that gave it. */
  source: string;
}

export function overridesInFlags(flags: Flags): Override[] {
  return OPTIONS.flatMap(({ name, path }) => {
    const value = flags.get(name);
    return value === undefined ? [] : [{ path, value, source: `--${name}` }];
  });
}

export function overridesInVariables(env: NodeJS.ProcessEnv): Override[] {
  return OPTIONS.flatMap((option) => {
    const source = variableOf(option);
    const text = env[source]?.trim();
    if (!text) return [];
    const value = option.value?.includes("...") ? text.split(/[\s,]+/) : text;
    return [{ path: option.path, value, source }];
  });
}

/**
 * Writes overrides into `settings`. If several are for one setting, the last wins. Returns the
 * overrides that were applied.
 */
export function applyOverrides(settings: JsonObject, all: Override[]): Override[] {
  const overrides = [...new Map(all.map((each) => [each.path.join("."), each])).values()];
  const valueAt = (place: string) => overrides.find(({ path }) => path.join(".") === place)?.value;

  // Drop the file's upstreams entirely, so that their keys are never sent to another host.
  if (valueAt("upstreams.0.urls")) settings.upstreams = [{}];

  const [key, tenantKeys] = [valueAt("keys.0.key"), valueAt("keys")];
  if (key !== undefined || tenantKeys) {
    settings.keys = [key === undefined ? [] : { key, admin: true }, tenantKeys ?? []].flat();
  }

  for (const each of overrides) if (each.path[0] !== "keys") apply(each, settings);
  return overrides;
}

function apply({ path, value, source }: Override, settings: JsonObject): void {
  const [section = "", key] = path.filter((step) => typeof step === "string");

  if (key === undefined) {
    settings[section] = value;
  } else if (section === "upstreams") {
    soleUpstream(settings, source)[key] = value;
  } else {
    settings[section] ??= {};
    if (isJsonObject(settings[section])) settings[section][key] = value;
  }
}

export function soleUpstream({ upstreams }: JsonObject, source: string): JsonObject {
  const [first, ...others] = Array.isArray(upstreams) ? upstreams : [];
  if (isJsonObject(first) && others.length === 0) return first;

  const advice = first
    ? "the file has several. Set it there, on each"
    : "there is none. Add --upstream";
  throw new Error(`${source} applies to one upstream, but ${advice}.`);
}
