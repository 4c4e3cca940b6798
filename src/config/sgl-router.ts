import { existsSync } from "node:fs";
import { findProtocol } from "../backends/registry.ts";
import { FAMILY_OF_PARSER } from "../backends/tokens/settings.ts";
import type { JsonObject } from "../base/json.ts";
import { type Flags, type Override, soleUpstream } from "./overrides.ts";

/**
 * The flags of sgl-router that Callsign accepts as aliases. A flag that both have needs no alias.
 */
export const ALIASES = [
  "--worker-urls <url...>",
  "--backend <name>",
  "--history-backend <name>",
  "--postgres-db-url <url>",
  "--tenant-api-key <tenant:key...>",
  "--model-path <folder>",
  "--tokenizer-path <folder>",
  "--tool-call-parser <name>",
  "--reasoning-parser <name>",
  "--prometheus-port <number>",
  "--request-timeout-secs <seconds>",
  "--max-payload-size <bytes>",
];

/**
 * The flags of sgl-router that Callsign does not support, each with advice on what to use instead.
 */
const UNSUPPORTED: [flags: RegExp, instead: string][] = [
  [
    /^(retry-|disable-retries|cb-|disable-circuit|(disable-)?health-)/,
    "See the --failover-… flags.",
  ],
  [/^(max-concurrent-requests|queue-|rate-limit-)/, "See the --tenant-limits-… flags."],
  [/^cors-allowed-origins/, "Use --cors-origins."],
  [/^shutdown-grace-period/, "Use --timeouts-drain."],
  [/^prometheus-/, "Metrics are served on --host."],
  [/^(pd-|epd-|prefill|decode|encode|bootstrap-)/, "It does not split prefill from decode."],
  [/^(service-discovery|(router-)?selector)/, "List the workers in the file, and send SIGHUP."],
  [/^(enable-igw|model-alias)/, "List the upstreams and their models in the file."],
  [
    /^(cache-|balance-|eviction-|max-tree-size|max-idle|assignment-|prefix-)/,
    "Its policies need no tuning.",
  ],
  [/^mcp-/, "Name the servers under 'mcp' in the file."],
  [/^worker-startup-/, "It starts without waiting for workers."],
  [/^(oracle-|redis-|postgres-pool-)/, "It stores in SQLite or PostgreSQL: see --db."],
  [/^(tls-|client-cert|client-key|ca-cert)/, "Put a proxy in front of it for TLS."],
  [/^(log-dir|log-json|json-log)/, "It logs JSON to standard output."],
  [/^(enable-trace|otlp-)/, "It passes 'traceparent' on, and makes no spans."],
  [
    /^(dp-|jwt-|control-plane-|mesh-|enable-(wasm|mesh)|tokenizer-cache-|request-id-|routing-key-|storage-|disable-audit)/,
    "",
  ],
];

export function explainUnsupported(flag: string): string | undefined {
  const [, instead] = UNSUPPORTED.find(([flags]) => flags.test(flag.slice(2))) ?? [];
  if (instead === undefined) return undefined;
  return `${flag} is a flag of sgl-router that Callsign does not have. ${instead}`.trim();
}

const UPSTREAM = ["upstreams", 0];
const HARMONY: JsonObject = { format: "harmony" };

/** Maps each value of `--backend` to the equivalent settings of the upstream. */
const BACKENDS = byName({ sglang: {}, vllm: {}, openai: { protocol: "responses" } });

const TOOL_PARSERS = new Map<string, JsonObject>([
  ...[...FAMILY_OF_PARSER].map(([name, family]) => [name, { tool_parser: family }] as const),
  ...byName({ "harmony gpt-oss gpt_oss": HARMONY }),
]);

const REASONING_PARSERS = byName({
  "base qwen3 glm45 mistral": { think_tags: "leading" },
  "deepseek-v3 deepseek-v4 kimi_k2 gemma4 cohere_command4 seed_oss": { think_tags: "leading" },
  "deepseek_r1 deepseek-r1 qwen3_thinking qwen3-thinking step3 minimax": { think_tags: "inside" },
  "harmony gpt-oss gpt_oss": HARMONY,
});

const HISTORY_BACKENDS = byName({
  memory: { db: ":memory:" },
  none: { db: ":memory:", store_responses: false },
  postgres: {},
});

/** Builds a lookup table from keys that each list several names, separated by spaces. */
function byName(table: Record<string, JsonObject>): Map<string, JsonObject> {
  const entries = Object.entries(table);
  return new Map(
    entries.flatMap(([names, settings]) => names.split(" ").map((name) => [name, settings])),
  );
}

/** The flags that apply only to token-level workers, in sgl-router and in Callsign alike. */
const TOKEN_LEVEL_FLAGS = [
  "model-path",
  "tokenizer-path",
  "chat-template",
  "tool-call-parser",
  "reasoning-parser",
];

/**
 * Translates sgl-router's flags into overrides. It deletes the flags that have no effect from
 * `flags`, and calls `note` with a warning for each.
 */
export function translateAliases(flags: Flags, note: (text: string) => void): Override[] {
  const overrides: Override[] = [];
  const set = (flag: string, path: PropertyKey[], value = flags.get(flag)) => {
    if (value !== undefined) overrides.push({ path, value, source: `--${flag}` });
  };
  const setAll = (flag: string, table: Map<string, JsonObject>, ...section: PropertyKey[]) => {
    for (const [key, value] of Object.entries(lookUp(flag, flags, table)))
      set(flag, [...section, key], value);
  };

  const urls = flags.get("worker-urls");
  if (urls && flags.get("upstream")) throw new Error("--worker-urls is --upstream. Give only one.");
  if (urls) dropUnused(flags, String(urls).startsWith("grpc"), note);

  set("worker-urls", [...UPSTREAM, "urls"]);
  // sgl-router uses `--api-key` both to authenticate clients and to call the workers.
  if (urls) set("api-key", [...UPSTREAM, "api_key"]);
  setAll("backend", BACKENDS, ...UPSTREAM);
  set("model-path", [...UPSTREAM, "tokenizer"]);
  set("tokenizer-path", [...UPSTREAM, "tokenizer"]);
  setAll("reasoning-parser", REASONING_PARSERS, ...UPSTREAM);
  setAll("tool-call-parser", TOOL_PARSERS, ...UPSTREAM);

  checkHistory(flags);
  set("postgres-db-url", ["db"]);
  setAll("history-backend", HISTORY_BACKENDS);

  set("tenant-api-key", ["keys"], tenantKeys(flags));
  set("prometheus-port", ["metrics_port"]);
  set("request-timeout-secs", ["timeouts", "first_byte"]);
  set("request-timeout-secs", ["timeouts", "idle"]);
  set("max-payload-size", ["limits", "body_bytes"]);
  return overrides;
}

/** With `--backend openai` and no key of any kind, each client's own key goes upstream. */
export function forwardKeysIfImplied(flags: Flags, settings: JsonObject): void {
  if (flags.get("backend") !== "openai") return;
  const upstream = soleUpstream(settings, "--backend");
  const hasKeys = Array.isArray(settings.keys) && settings.keys.length > 0;
  upstream.forward_key ??= !hasKeys && upstream.api_key === undefined;
}

function lookUp(flag: string, flags: Flags, table: Map<string, JsonObject>): JsonObject {
  const value = flags.get(flag);
  const settings = value === undefined ? {} : table.get(String(value));
  if (settings) return settings;
  throw new Error(
    `--${flag}: Callsign does not have '${value}'. It has ${[...table.keys()].join(", ")}.`,
  );
}

function dropUnused(flags: Flags, isGrpc: boolean, note: (text: string) => void): void {
  const isTokenLevel = isGrpc || findProtocol(flags.get("protocol"))?.rendersPrompt;

  for (const flag of TOKEN_LEVEL_FLAGS.filter((each) => flags.get(each) !== undefined)) {
    const isHubName = isGrpc && flag.endsWith("-path") && !existsSync(String(flags.get(flag)));
    if (isTokenLevel && !isHubName) continue;

    flags.delete(flag);
    note(
      isHubName
        ? `--${flag} is no folder here, and nothing is downloaded. The engine's own tokenizer is used.`
        : `--${flag} is ignored: HTTP workers render and parse for themselves.`,
    );
  }
}

function checkHistory(flags: Flags): void {
  const [backend, url] = [flags.get("history-backend"), flags.get("postgres-db-url")];
  if (backend === "postgres" && !url) {
    throw new Error("--history-backend postgres needs --postgres-db-url.");
  }

  const isElsewhere = backend === "memory" || backend === "none";
  if ([isElsewhere, url, flags.get("db")].filter(Boolean).length > 1) {
    throw new Error("--db, --postgres-db-url and --history-backend disagree. Name one database.");
  }
}

function tenantKeys(flags: Flags): JsonObject[] | undefined {
  const given = flags.get("tenant-api-key");
  if (!Array.isArray(given)) return undefined;

  return given.map(String).map((pair) => {
    const colon = pair.indexOf(":");
    if (colon === -1) throw new Error("--tenant-api-key: expected tenant:key.");
    return { tenant: pair.slice(0, colon), key: pair.slice(colon + 1) };
  });
}
