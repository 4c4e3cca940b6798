import * as z from "zod";
import { quirksSchema } from "../backends/profile.ts";
import { PROFILE_NAMES, profileNameFor, resolveProfile } from "../backends/profiles.ts";
import { PROTOCOL_NAMES, PROTOCOLS, type Protocol } from "../backends/registry.ts";
import type { UpstreamTimeouts } from "../backends/upstream.ts";
import { seconds } from "../base/duration.ts";
import { HEADER_NAME, headerValue, lowerCaseNames } from "../base/headers.ts";
import { isJsonObject, type JsonObject } from "../base/json.ts";
import { dispatch } from "../base/zod-schemas.ts";
import type { RoutedUpstream } from "../routing/connect-upstreams.ts";
import { CHAT_COMPLETIONS_MODES, POLICY_NAMES } from "../routing/settings.ts";
import { findUrlProblem, isProviderProtocol, protocolShownBy } from "./provider-url.ts";
import { findGoogleCredentialsProblem, lacksVertexKey } from "./upstream-credentials.ts";
import { isGrpc, rootFor, writtenUrl } from "./upstream-url.ts";

export const name = z
  .string()
  .regex(/^[\w.@-]{1,64}$/, "expected up to 64 letters, digits and '_.@-'");

export const secret = z
  .string()
  .trim()
  .regex(/^[!-~]+$/, "expected a key of visible ASCII characters, without spaces");

const modelName = z.string().min(1);
const modelList = z
  .array(modelName)
  .transform((names) => names.map((each) => [each, each] as const));
const modelAliases = z.record(modelName, modelName).transform((aliases) => Object.entries(aliases));

const models = dispatch((value) => (isJsonObject(value) ? modelAliases : modelList))
  .refine((pairs) => pairs.length > 0, "expected at least one model")
  .transform((pairs) => new Map(pairs));

/** The HTTP client sets these headers itself, so the configuration may not. */
const FRAMING_HEADERS =
  /^(content-length|transfer-encoding|connection|keep-alive|upgrade|expect)$/i;

const headers = z
  .record(z.string(), headerValue)
  .refine(
    (given) =>
      Object.keys(given).every((each) => HEADER_NAME.test(each) && !FRAMING_HEADERS.test(each)),
    "expected names of headers, other than those that frame the request",
  );

/**
 * The configured `body` may not set these fields, or the reply would no longer answer the client's
 * request.
 */
const OWN_FIELDS = [
  "model",
  "messages",
  "input",
  "stream",
  "n",
  "previous_response_id",
  "conversation",
];

const body = z
  .record(z.string(), z.unknown())
  .refine(
    (given) => OWN_FIELDS.every((field) => !(field in given)),
    `expected none of the fields that are Callsign's to set (${OWN_FIELDS.join(", ")})`,
  );

/** The keys that belong to some protocols only, such as `tokenizer`. */
const PROTOCOL_SETTINGS = Object.fromEntries(
  Object.values(PROTOCOLS).flatMap(({ settings = {} }) => Object.entries(settings)),
);

const GRPC_PROTOCOLS = PROTOCOL_NAMES.filter((each) => PROTOCOLS[each].routes === "grpc");

export const upstreamSchema = z.strictObject({
  name: name.default("default"),
  urls: z.array(writtenUrl).min(1),
  protocol: z.enum(PROTOCOL_NAMES).optional(),
  profile: z.enum(PROFILE_NAMES).optional(),
  policy: z.enum(POLICY_NAMES).default("cache_aware"),
  chat_completions: z.enum(CHAT_COMPLETIONS_MODES).default("auto"),
  api_key: secret.optional(),
  forward_key: z.boolean().default(false),
  models: models.optional(),
  timeouts: z
    .strictObject({ connect: seconds, first_byte: seconds, idle: seconds })
    .partial()
    .optional(),
  headers: headers.default({}),
  query: z.record(z.string(), z.string()).default({}),
  body: body.default({}),
  ...PROTOCOL_SETTINGS,
  context_window: z.int().positive().optional(),
  max_output_tokens: z.int().positive().optional(),
  ...quirksSchema.partial().shape,
});

type UpstreamSettings = z.output<typeof upstreamSchema>;

function protocolOf({ protocol, urls }: UpstreamSettings): Protocol {
  const shown = urls.flatMap((url) => protocolShownBy(url) ?? []);
  const [implied] = urls.some(isGrpc) ? GRPC_PROTOCOLS : [...shown, ...PROTOCOL_NAMES];
  if (!implied) throw new Error("The registry has no protocol for this kind of URL");
  return protocol ?? implied;
}

/** Returns the URL that the protocol's routes are relative to, for each worker. */
export function rootsOf(settings: UpstreamSettings): URL[] {
  const protocol = protocolOf(settings);
  return settings.urls.map((url) => withQuery(rootFor(protocol, url), settings.query));
}

function protocolSettingsIn(settings: UpstreamSettings): JsonObject {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => key in PROTOCOL_SETTINGS));
}

/** Returns the first of an upstream's settings that conflicts with the others, and the reason. */
export function findSettingsConflict(
  settings: UpstreamSettings,
): [key: string, reason: string] | undefined {
  const protocol = protocolOf(settings);
  if (settings.urls.some(isGrpc) && !GRPC_PROTOCOLS.includes(protocol)) {
    return ["protocol", `a grpc:// URL takes ${GRPC_PROTOCOLS.join(" or ")}`];
  }
  if (settings.chat_completions === "relay" && GRPC_PROTOCOLS.includes(protocol)) {
    return ["chat_completions", "a gRPC worker has no route to relay to"];
  }

  const urlProblem = findUrlsProblem(settings);
  if (urlProblem) return ["urls", urlProblem];

  const given = protocolSettingsIn(settings);
  for (const key of Object.keys(given)) {
    const owners = PROTOCOL_NAMES.filter((each) => PROTOCOLS[each].settings?.[key]);
    if (!owners.includes(protocol)) {
      return [key, `this needs one of the protocols ${owners.join(", ")}`];
    }
  }

  if ("google_credentials" in given) {
    const problem = findGoogleCredentialsProblem(settings);
    if (problem) return ["google_credentials", problem];
  } else if (isProviderProtocol(protocol) && lacksVertexKey(settings)) {
    const advice = "Set google_credentials (--google-credentials) to 'default' or to a key file";
    return ["urls", `Vertex needs credentials. ${advice}`];
  }
  return PROTOCOLS[protocol].checkSettings?.(given);
}

function findUrlsProblem({ urls, protocol }: UpstreamSettings): string | undefined {
  if (protocol === undefined && new Set(urls.map(protocolShownBy)).size > 1) {
    return "these URLs are not all for one protocol. Set it, or give each URL its own upstream";
  }
  return urls.map((url) => findUrlProblem(url, protocol)).find(Boolean);
}

export function toUpstream(
  settings: UpstreamSettings,
  { connect, first_byte, idle }: UpstreamTimeouts,
): RoutedUpstream {
  const { name, urls, profile, api_key, models, headers, body } = settings;
  const protocol = protocolOf(settings);
  const profileName = profile ?? (urls[0] ? profileNameFor(urls[0], protocol) : "default");

  return {
    name,
    urls: rootsOf(settings),
    protocol,
    definition: PROTOCOLS[protocol],
    apiKey: api_key,
    profileName,
    profile: resolveProfile(profileName, protocol, quirksSchema.partial().parse(settings)),
    contextWindow: settings.context_window,
    maxOutputTokens: settings.max_output_tokens,
    settings: protocolSettingsIn(settings),
    headers: lowerCaseNames(headers),
    body,
    models,
    policy: settings.policy,
    chatCompletions: settings.chat_completions,
    forwardsKey: settings.forward_key,
    timeouts: { connect, first_byte, idle, ...settings.timeouts },
  };
}

function withQuery(url: URL, query: Record<string, string>): URL {
  const extended = new URL(url);
  for (const [key, value] of Object.entries(query)) extended.searchParams.set(key, value);
  return extended;
}
