import { BlockList, isIPv6 } from "node:net";
import { z } from "zod";
import { DIALECT_NAMES } from "../../protocol/dialects.ts";
import { limitsSchema } from "../../protocol/limits.ts";
import type { RoutedUpstream } from "../../routing/connect-upstreams.ts";
import { DEFAULT_TENANT } from "../../server/auth.ts";
import { findMisfit, name, secret, toUpstream, upstreamSchema } from "./upstream-schema.ts";

/** A day is longer than any model takes, and well within what a timer can hold. */
const seconds = z.number().positive().max(86_400);

export const timeoutsSchema = z.strictObject({
  connect: seconds.default(10),
  first_byte: seconds.default(600),
  idle: seconds.default(600),
});

const key = z.strictObject({
  key: secret,
  tenant: name.default(DEFAULT_TENANT),
  admin: z.boolean().default(false),
});

/** People write `- THE_KEY: tenant`, so a name that is unknown among the keys may be a secret. */
export function withoutSecrets(path: PropertyKey[]): PropertyKey[] {
  if (path[0] !== "keys") return path;
  return path.map((step, at) =>
    at === 0 || typeof step === "number" || step in key.shape ? step : "…",
  );
}

export const settingsSchema = z.strictObject({
  host: z.string().min(1).default("127.0.0.1"),
  port: z.int().min(0).max(65_535).default(30_000),
  db: z
    .string()
    .min(1)
    .regex(/^(?!\w+:\/\/)/, "expected the path of an SQLite file, or :memory:")
    .default("./callsign.db"),
  keys: z.array(key).default([]),
  allow_anonymous: z.boolean().default(false),
  upstreams: z.array(upstreamSchema).default([]),
  dialect: z.enum(DIALECT_NAMES).default("openai"),
  unanswered_calls: z.enum(["reject", "interrupt"]).default("reject"),
  log_level: z.enum(["debug", "info", "warn", "error", "silent"]).default("info"),
  limits: limitsSchema.prefault({}),
  timeouts: timeoutsSchema.prefault({}),
});

type Settings = z.output<typeof settingsSchema>;

export interface Config extends Omit<Settings, "upstreams" | "timeouts"> {
  upstreams: RoutedUpstream[];
}

export interface Conflict {
  path: PropertyKey[];
  message: string;
}

/** The first fault that lies between settings, each of which is valid alone. */
export function findConflict({ host, keys, allow_anonymous, upstreams }: Settings) {
  const conflicts: Conflict[] = [];
  const unique = (message: string) => {
    const seen = new Set<string>();
    return (value: string, ...path: PropertyKey[]) => {
      if (seen.has(value)) conflicts.push({ path, message });
      seen.add(value);
    };
  };

  if (keys.length === 0 && !allow_anonymous && !isLoopback(host)) {
    const message =
      "other machines could reach this address, and there are no keys. Set --api-key, or " +
      "--allow-anonymous to let everyone in";
    conflicts.push({ path: ["host"], message });
  }

  const checkKey = unique("this key is listed twice");
  for (const [index, each] of keys.entries()) checkKey(each.key, "keys", index, "key");

  const checkName = unique("another upstream has this name. Give each its own");
  const checkModel = unique("another upstream serves a model under this name");
  const checkCatchAll = unique("only one upstream can take every model name. List this one's");
  for (const [index, each] of upstreams.entries()) {
    const [misfit, message] = findMisfit(each) ?? [];
    if (misfit && message) conflicts.push({ path: ["upstreams", index, misfit], message });
    checkName(each.name, "upstreams", index, "name");
    if (!each.models) checkCatchAll("", "upstreams", index, "models");
    for (const model of each.models?.keys() ?? []) {
      checkModel(model, "upstreams", index, "models", model);
    }
  }
  return conflicts[0];
}

export function toConfig({ upstreams, timeouts, ...settings }: Settings): Config {
  return { ...settings, upstreams: upstreams.map((each) => toUpstream(each, timeouts)) };
}

function isLoopback(host: string): boolean {
  const loopback = new BlockList();
  loopback.addSubnet("127.0.0.0", 8);
  loopback.addAddress("::1", "ipv6");
  return host === "localhost" || loopback.check(host, isIPv6(host) ? "ipv6" : "ipv4");
}
