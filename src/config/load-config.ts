import { existsSync, readFileSync } from "node:fs";
import { distance } from "fastest-levenshtein";
import { isJsonObject, type JsonObject } from "../base/json.ts";
import { messageOf } from "../protocol/errors.ts";
import { formatPath } from "../protocol/parse.ts";
import { OPTIONS, variableOf } from "./options.ts";
import { applyOverrides, type Flags, overridesInFlags, overridesInVariables } from "./overrides.ts";
import { parseSettings } from "./parse-settings.ts";
import { parseYaml } from "./parse-yaml.ts";
import { type Config, withoutSecrets } from "./schema.ts";
import { forwardKeysIfImplied, translateAliases } from "./sgl-router.ts";

const DEFAULT_FILE = "callsign.yaml";
const FILE_VARIABLE = variableOf({ name: "config" });

/**
 * Loads the configuration. Flags override environment variables, which override the file. `note` is
 * called with a warning for each flag that is ignored.
 */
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

/** Loads only the `db` setting, for the commands that need nothing else. */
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
 * Returns warnings about variables that look like misspelt settings. They are not errors, because
 * other programs and the file's own `${…}` references use names with the same prefix.
 */
export function misspeltVariables(env: NodeJS.ProcessEnv): string[] {
  const known = [...OPTIONS.map(variableOf), FILE_VARIABLE];

  return Object.keys(env).flatMap((name) => {
    if (!name.startsWith("CALLSIGN_") || known.includes(name)) return [];
    const meant = known.find((each) => distance(name, each) <= 2);
    return meant ? [`${name} is not a setting, and is ignored. The nearest is ${meant}.`] : [];
  });
}

/** Reads a YAML file of settings, and fills in the environment variables that it names. */
function readConfigFile(file: string, env: NodeJS.ProcessEnv): JsonObject {
  try {
    const settings = expand(parseYaml(readFileSync(file)) ?? {}, [], env);
    if (isJsonObject(settings)) return settings;
    throw new Error("expected settings, each as 'name: value'.");
  } catch (cause) {
    const isMissing = isJsonObject(cause) && cause.code === "ENOENT";
    throw new Error(`${file}: ${isMissing ? "there is no such file." : messageOf(cause)}`, {
      cause,
    });
  }
}

function expand(value: unknown, path: PropertyKey[], env: NodeJS.ProcessEnv): unknown {
  if (Array.isArray(value)) return value.map((each, index) => expand(each, [...path, index], env));
  if (isJsonObject(value)) {
    const entries = Object.entries(value);
    return Object.fromEntries(
      entries.map(([key, each]) => [key, expand(each, [...path, key], env)]),
    );
  }
  if (typeof value !== "string") return value;

  return value.replace(/\$(\$?)\{([^}]*)\}/g, (whole, escaped: string, name: string) => {
    if (escaped) return whole.slice(1);

    const place = formatPath(withoutSecrets(path));
    if (!/^\w+$/.test(name)) {
      throw new Error(`${place}: \${…} takes only a variable's name, and no default.`);
    }
    const text = env[name];
    if (typeof text === "string") return text;
    throw new Error(`${place} needs the variable ${name}, which is not set.`);
  });
}
