import { existsSync } from "node:fs";
import { distance } from "fastest-levenshtein";
import { formatPath } from "../protocol/parse.ts";
import { OPTIONS, variableOf } from "./options.ts";
import { applyOverrides, type Flags, overridesInFlags, overridesInVariables } from "./overrides.ts";
import { parseSettings } from "./parse-settings.ts";
import { readConfigFile } from "./read-file.ts";
import type { Config } from "./schema.ts";
import { forwardKeysIfImplied, translateAliases } from "./sgl-router.ts";

const DEFAULT_FILE = "callsign.yaml";
const FILE_VARIABLE = variableOf({ name: "config" });

/** Flags outrank variables, and variables outrank the file. `note` hears of what is ignored. */
export function loadConfig(given: Flags, env: NodeJS.ProcessEnv, note = (_: string) => {}): Config {
  const { file, settings } = readSettings(given, env);
  const flags = new Map(given);
  const aliases = translateAliases(flags, note);
  const overrides = applyOverrides(settings, [
    ...overridesInVariables(env),
    ...aliases,
    ...overridesInFlags(flags),
  ]);
  forwardKeysIfImplied(flags, settings);

  return parseSettings(settings, (path) => {
    const sources = overrides.filter((each) => each.path.every((key, at) => key === path[at]));
    return sources.at(-1)?.source ?? `${file}: ${formatPath(path)}`;
  });
}

/** The database alone, for the commands that need nothing else. */
export function loadDatabaseSetting(flags: Flags, env: NodeJS.ProcessEnv): string {
  const given = flags.get("db") ?? (env[variableOf({ name: "db" })] || undefined);
  const db = given ?? readSettings(flags, env).settings.db;
  return parseSettings({ db }, () => "db").db;
}

function readSettings(flags: Flags, env: NodeJS.ProcessEnv) {
  const named = flags.get("config") ?? (env[FILE_VARIABLE] || undefined);
  const file = typeof named === "string" ? named : DEFAULT_FILE;
  const settings = named !== undefined || existsSync(file) ? readConfigFile(file, env) : {};
  return { file, settings };
}

/**
 * Warnings about variables that look like slips. They cannot stop the start: other programs, and
 * the file's own `${…}`, use names with the same prefix.
 */
export function misspeltVariables(env: NodeJS.ProcessEnv): string[] {
  const known = [...OPTIONS.map(variableOf), FILE_VARIABLE];

  return Object.keys(env).flatMap((name) => {
    if (!name.startsWith("CALLSIGN_") || known.includes(name)) return [];
    const meant = known.find((each) => distance(name, each) <= 2);
    return meant ? [`${name} is not a setting, and is ignored. The nearest is ${meant}.`] : [];
  });
}
