import { readFileSync } from "node:fs";
import { isJsonObject, type JsonObject } from "../base/json.ts";
import { messageOf } from "../protocol/errors.ts";
import { formatPath } from "../protocol/parse.ts";
import { parseYaml } from "./parse-yaml.ts";
import { withoutSecrets } from "./schema.ts";

/** Reads a YAML file of settings, and fills in the environment variables that it names. */
export function readConfigFile(file: string, env: NodeJS.ProcessEnv): JsonObject {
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
