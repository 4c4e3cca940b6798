import * as z from "zod";
import { isJsonObject, type JsonObject } from "../base/json.ts";
import { WITH_INPUT } from "../base/zod-schemas.ts";
import { expectation, offendingValue, show } from "../protocol/parse.ts";
import { findConflict, type SettingProblem } from "./conflicts.ts";
import { type Config, settingsSchema, toConfig, withoutSecrets } from "./schema.ts";
import { suggest } from "./suggest.ts";

type Issue = z.core.$ZodIssue;

/** Settings whose values may hold a key, and so are never shown. */
const SECRETS = new Set<PropertyKey>([
  "keys",
  "api_key",
  "google_credentials",
  "urls",
  "db",
  "headers",
  "query",
  "body",
  "mcp",
]);

/**
 * The types of setting that may be left blank. A blank scalar is an error, so that an empty
 * `tenant:` cannot fall back to the shared default tenant.
 */
const SECTIONS = new Set<string>(["array", "object", "record"]);

const BOOLEANS = new Map([
  ...["true", "yes", "on", "1"].map((word) => [word, true] as const),
  ...["false", "no", "off", "0"].map((word) => [word, false] as const),
]);

/**
 * Validates settings from any source. For error messages, `locate` names the flag, variable or
 * place in the file where the user gave a setting.
 */
export function parseSettings(given: JsonObject, locate: (path: PropertyKey[]) => string): Config {
  const toError = ({ path, message }: SettingProblem) => new Error(`${locate(path)}: ${message}.`);
  const settings = structuredClone(given);

  for (;;) {
    const result = settingsSchema.safeParse(settings, WITH_INPUT);
    if (result.success) {
      const conflict = findConflict(result.data);
      if (conflict) throw toError(conflict);
      return toConfig(result.data);
    }

    const { issues } = result.error;
    if (issues.some((issue) => convert(settings, issue))) continue;
    // A misspelt key also makes the right key missing. The misspelling is the more useful error.
    const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0];
    throw issue ? toError(explain(issue)) : result.error;
  }
}

/**
 * Converts the value that an issue is about to the type that its setting takes, and returns whether
 * it could. Flags and variables give only strings, and an empty YAML section gives null.
 */
function convert(settings: JsonObject, issue: Issue): boolean {
  const parent = issue.path.slice(0, -1).reduce<unknown>(childOf, settings);
  const key = issue.path.at(-1);
  if (!isJsonObject(parent) || typeof key !== "string") return false;
  if (issue.code !== "invalid_type") return false;

  const value = parent[key];
  if (value === null && SECTIONS.has(issue.expected)) return delete parent[key];
  if (typeof value !== "string") return false;

  const converted = fromText(value.trim(), issue.expected);
  if (converted !== undefined) parent[key] = converted;
  return converted !== undefined;
}

function childOf(parent: unknown, key: PropertyKey): unknown {
  return typeof parent === "object" && parent !== null ? Reflect.get(parent, key) : undefined;
}

function fromText(text: string, type: string): unknown {
  if (type === "number") return /^-?\d+(\.\d+)?$/.test(text) ? Number(text) : undefined;
  if (type === "boolean") return BOOLEANS.get(text.toLowerCase());
  return type === "array" ? [text] : undefined;
}

function explain(issue: Issue): SettingProblem {
  const { path } = issue;
  if (issue.code === "unrecognized_keys") {
    const [key = ""] = issue.keys;
    // YAML reads `{key:SECRET}`, without the space, as one long key.
    const place = [...path, key.replace(/[:= ].*/s, "…")];
    const hint = suggest(key, keysAt(path));
    return { path: hint ? place : withoutSecrets(place), message: `unknown setting${hint}` };
  }

  const value = offendingValue(issue);
  if (value === undefined) return { path, message: "this setting is required" };
  if (value === null) return { path, message: "there is no value. Give one, or remove the line" };

  const isSecret = path.some((key) => SECRETS.has(key)) || issue.path.at(-2) === "upstreams";
  const got = isSecret ? "" : `, but got ${show(value)}`;
  return { path, message: `${expectation(issue)}${got}${hintFor(issue, value)}` };
}

function hintFor(issue: Issue, value: unknown): string {
  if (typeof value === "object") return "";
  if (issue.code === "invalid_value") return suggest(String(value), issue.values.map(String));
  const wantsText = issue.code === "invalid_type" && issue.expected === "string";
  return wantsText ? ". Put the value in quotes" : "";
}

/** The keys that the schema allows in the object at `path`. */
function keysAt(path: PropertyKey[]): string[] {
  const root = z.toJSONSchema(settingsSchema, { io: "input", unrepresentable: "any" });
  const steps = path.flatMap((key) => (typeof key === "number" ? ["items"] : ["properties", key]));
  const properties = [...steps, "properties"].reduce<unknown>(childOf, root);
  return isJsonObject(properties) ? Object.keys(properties) : [];
}
