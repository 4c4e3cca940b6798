import { getHeapStatistics } from "node:v8";
import * as z from "zod";
import { duration, seconds } from "../base/duration.ts";
import { mcpSchema } from "../hosted/mcp/settings.ts";
import { DIALECT_NAMES } from "../protocol/dialects.ts";
import { limitsSchema, MIB } from "../protocol/limits.ts";
import { fileSearchSchema } from "../retrieval/settings.ts";
import type { RoutedUpstream } from "../routing/connect-upstreams.ts";
import { failoverSchema } from "../routing/settings.ts";
import { tracesSchema } from "../telemetry/traces/settings.ts";
import { DEFAULT_TENANT, ownLimitsSchema, tenantLimitsSchema } from "./tenants.ts";
import { name, secret, toUpstream, upstreamSchema } from "./upstream-schema.ts";

export const timeoutsSchema = z.strictObject({
  connect: seconds.default(10),
  first_byte: seconds.default(600),
  idle: seconds.default(600),
  unread: seconds.default(300),
  drain: seconds.default(30),
  websocket: seconds.default(3600),
});

/** A request's data is in memory up to three times over, and the program needs some room too. */
const DEFAULT_MEMORY_BYTES = Math.floor(getHeapStatistics().heap_size_limit / 4 / MIB) * MIB;

/** The limits of one request, and the memory that all requests share. */
export const serverLimitsSchema = limitsSchema.extend({
  file_bytes: z
    .int()
    .positive()
    .default(512 * MIB),
  memory_bytes: z.int().positive().default(DEFAULT_MEMORY_BYTES),
});

const port = z.int().min(0).max(65_535);

const hostName = z
  .string()
  .regex(/^([\w.-]+|\[[\da-f:]+\])$/i, "expected a host's name, without a port")
  .toLowerCase();

const origin = z
  .string()
  .regex(
    /^(\*|[a-z][\w+.-]*:\/\/[^\s/*]+\/?)$/i,
    "expected an origin such as https://app.example.com, or *",
  )
  .transform((text) => text.toLowerCase().replace(/\/$/, ""));

const key = z.strictObject({
  key: secret,
  tenant: name.default(DEFAULT_TENANT),
  admin: z.boolean().default(false),
});

/**
 * Masks the unknown field names in a path under `keys`. People write `- THE_KEY: tenant`, so such a
 * name may be a secret.
 */
export function withoutSecrets(path: PropertyKey[]): PropertyKey[] {
  if (path[0] !== "keys") return path;
  return path.map((step, at) =>
    at === 0 || typeof step === "number" || step in key.shape ? step : "…",
  );
}

export const settingsSchema = z.strictObject({
  host: z.string().min(1).default("127.0.0.1"),
  port: port.default(30_000),
  metrics_port: port.optional(),
  db: z
    .string()
    .min(1)
    .regex(
      /^(postgres(ql)?:\/\/|(?![\w+]+:\/\/))/,
      "expected the path of an SQLite file, :memory: or a postgres:// URL",
    )
    .default("./callsign.db"),
  store_responses: z.boolean().default(true),
  retention: duration.optional(),
  traces: tracesSchema.prefault({}),
  keys: z.array(key).default([]),
  allow_anonymous: z.boolean().default(false),
  allowed_hosts: z.array(hostName).default([]),
  cors_origins: z.array(origin).default([]),
  tenant_limits: tenantLimitsSchema.prefault({}),
  tenants: z.record(name, ownLimitsSchema).default({}),
  failover: failoverSchema.prefault({}),
  mcp: mcpSchema.prefault({}),
  file_search: fileSearchSchema.prefault({}),
  upstreams: z.array(upstreamSchema).default([]),
  dialect: z.enum(DIALECT_NAMES).default("openai"),
  unanswered_calls: z.enum(["reject", "interrupt"]).default("reject"),
  unserved_tools: z.enum(["omit", "reject"]).default("omit"),
  log_level: z.enum(["debug", "info", "warn", "error", "silent"]).default("info"),
  limits: serverLimitsSchema.prefault({}),
  timeouts: timeoutsSchema.prefault({}),
});

export type Settings = z.output<typeof settingsSchema>;

export interface Config extends Omit<Settings, "upstreams"> {
  upstreams: RoutedUpstream[];
}

export function toConfig({ upstreams, ...settings }: Settings): Config {
  return { ...settings, upstreams: upstreams.map((each) => toUpstream(each, settings.timeouts)) };
}
