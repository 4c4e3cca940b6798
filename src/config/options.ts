import { PROTOCOL_NAMES } from "../backends/registry.ts";
import { TOOL_PARSERS } from "../backends/tokens/settings.ts";
import { failoverSchema, POLICY_NAMES } from "../routing/settings.ts";
import { tracesSchema } from "../telemetry/traces/settings.ts";
import { serverLimitsSchema, timeoutsSchema } from "./schema.ts";
import { tenantLimitsSchema } from "./tenants.ts";

/** A setting that a flag and a variable can give, as well as the file. */
interface SettingOption {
  /** The flag without its dashes. `variableOf` derives the variable's name from it. */
  name: string;
  /** The placeholder for the flag's value in the help. A boolean flag has none. */
  value?: string;
  help: string;
  /** The setting's path in the configuration file. */
  path: PropertyKey[];
}

const onUpstream = (key: string) => ["upstreams", 0, key];

export const OPTIONS: SettingOption[] = [
  {
    name: "upstream",
    value: "<url...>",
    help: "the engine's URL, or one for each of its workers (default: a scripted demo)",
    path: onUpstream("urls"),
  },
  {
    name: "protocol",
    value: "<name>",
    help: `what the upstream speaks: ${PROTOCOL_NAMES.join(", ")} (default: by the URL, or chat)`,
    path: onUpstream("protocol"),
  },
  {
    name: "format",
    value: "<name>",
    help: "at token level: harmony (default for gpt-oss) or template",
    path: onUpstream("format"),
  },
  {
    name: "tokenizer",
    value: "<folder>",
    help: "at token level: the folder with the model's tokenizer.json and chat template",
    path: onUpstream("tokenizer"),
  },
  {
    name: "chat-template",
    value: "<file>",
    help: "at token level: a Jinja template in place of the model's own",
    path: onUpstream("chat_template"),
  },
  {
    name: "tool-parser",
    value: "<name>",
    help: `at token level: ${TOOL_PARSERS.join(", ")} (default: by the model's name)`,
    path: onUpstream("tool_parser"),
  },
  {
    name: "context-window",
    value: "<tokens>",
    help: "the model's context window (default: what the engine says)",
    path: onUpstream("context_window"),
  },
  {
    name: "max-output-tokens",
    value: "<tokens>",
    help: "the most tokens that one call of the model may generate (default: no cap)",
    path: onUpstream("max_output_tokens"),
  },
  {
    name: "stop-loops",
    help: "end a reply that keeps repeating itself",
    path: onUpstream("stop_loops"),
  },
  {
    name: "profile",
    value: "<name>",
    help: "the upstream's quirks, such as vllm or ollama (default: by the URL's host)",
    path: onUpstream("profile"),
  },
  {
    name: "policy",
    value: "<name>",
    help: `how a worker is picked: ${POLICY_NAMES.join(", ")} (default: the first)`,
    path: onUpstream("policy"),
  },
  {
    name: "upstream-api-key",
    value: "<key>",
    help: "the key that Callsign sends to the upstream",
    path: onUpstream("api_key"),
  },
  {
    name: "google-credentials",
    value: "<file>",
    help: "on Vertex: a key file, or 'default' for Google's Application Default Credentials",
    path: onUpstream("google_credentials"),
  },
  {
    name: "db",
    value: "<file|url>",
    help: "an SQLite file, :memory: or postgres://… (default: ./callsign.db)",
    path: ["db"],
  },
  {
    name: "retention",
    value: "<age>",
    help: "delete what is older, such as 30d (default: keep everything)",
    path: ["retention"],
  },
  {
    name: "traces",
    value: "<which>",
    help: "record both sides of turns: off (default), problems or all",
    path: ["traces", "capture"],
  },
  {
    name: "traces-unstored",
    help: "also trace turns with store: false, such as Codex's",
    path: ["traces", "unstored"],
  },
  { name: "traces-max-age", value: "<age>", help: "(default: 24h)", path: ["traces", "max_age"] },
  ...section(
    "traces",
    "<number>",
    tracesSchema.pick({ turn_bytes: true, total_bytes: true }).parse({}),
  ),
  { name: "host", value: "<address>", help: "(default: 127.0.0.1)", path: ["host"] },
  { name: "port", value: "<number>", help: "(default: 30000)", path: ["port"] },
  {
    name: "metrics-port",
    value: "<number>",
    help: "also serve /metrics on this port, without a key",
    path: ["metrics_port"],
  },
  {
    name: "api-key",
    value: "<key>",
    help: "the key that clients must send",
    path: ["keys", 0, "key"],
  },
  {
    name: "allow-anonymous",
    help: "serve other machines without keys",
    path: ["allow_anonymous"],
  },
  {
    name: "allowed-hosts",
    value: "<name...>",
    help: "without keys: the names, besides localhost, by which the server is reached",
    path: ["allowed_hosts"],
  },
  {
    name: "cors-origins",
    value: "<origin...>",
    help: "the web origins whose pages may call the API (default: none)",
    path: ["cors_origins"],
  },
  {
    name: "dialect",
    value: "<name>",
    help: "openai (default) or open-responses",
    path: ["dialect"],
  },
  {
    name: "unanswered-calls",
    value: "<mode>",
    help: "for a stored call without an output: reject (default) or interrupt",
    path: ["unanswered_calls"],
  },
  {
    name: "unserved-tools",
    value: "<mode>",
    help: "for a hosted tool that nothing serves: omit (default) or reject",
    path: ["unserved_tools"],
  },
  {
    name: "embedding-model",
    value: "<name>",
    help: "the model by which files are searched (default: by keyword alone)",
    path: ["file_search", "embedding_model"],
  },
  {
    name: "log-level",
    value: "<level>",
    help: "debug, info (default), warn, error or silent",
    path: ["log_level"],
  },
  ...section("timeouts", "<seconds>", timeoutsSchema.parse({})),
  ...section("limits", "<number>", serverLimitsSchema.parse({})),
  ...section("tenant_limits", "<number>", tenantLimitsSchema.parse({})),
  ...section("failover", "<number>", failoverSchema.parse({})),
];

function section(name: string, value: string, defaults: Record<string, number>): SettingOption[] {
  return Object.entries(defaults).map(([key, defaultValue]) => ({
    name: `${name}-${key}`.replaceAll("_", "-"),
    value,
    help: `(default: ${defaultValue})`,
    path: [name, key],
  }));
}

export function variableOf({ name }: Pick<SettingOption, "name">): string {
  return `CALLSIGN_${name.toUpperCase().replaceAll("-", "_")}`;
}
