import * as z from "zod";
import { quirksSchema } from "../backends/profile.ts";
import { PROFILE_NAMES, profileNameFor, resolveProfile } from "../backends/profiles.ts";
import { tokenSettingsSchema } from "../backends/tokens/settings.ts";
import {
  isTokenProtocol,
  PROTOCOLS,
  type Protocol,
  type Timeouts,
  TOKEN_PROTOCOLS,
} from "../backends/upstream.ts";
import { seconds } from "../base/duration.ts";
import { HEADER_NAME, headerValue, lowerCased } from "../base/headers.ts";
import { isJsonObject } from "../base/json.ts";
import { dispatch } from "../base/zod-schemas.ts";
import type { RoutedUpstream } from "../routing/connect-upstreams.ts";
import { POLICY_NAMES } from "../routing/settings.ts";
import { isGrpc, rootFor, upstreamUrl } from "./upstream-url.ts";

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

/** The HTTP client sets these itself. */
const FRAMING_HEADERS =
  /^(content-length|transfer-encoding|connection|keep-alive|upgrade|expect)$/i;

const headers = z
  .record(z.string(), headerValue)
  .refine(
    (given) =>
      Object.keys(given).every((each) => HEADER_NAME.test(each) && !FRAMING_HEADERS.test(each)),
    "expected names of headers, other than those that frame the request",
  );

/** With one of these changed, the reply would no longer answer what the client asked. */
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

export const upstreamSchema = z.strictObject({
  name: name.default("default"),
  urls: z.array(upstreamUrl).min(1),
  protocol: z.enum(PROTOCOLS).optional(),
  profile: z.enum(PROFILE_NAMES).optional(),
  policy: z.enum(POLICY_NAMES).default("cache_aware"),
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
  ...tokenSettingsSchema.shape,
  ...quirksSchema.partial().shape,
});

type UpstreamSettings = z.output<typeof upstreamSchema>;

function protocolOf({ protocol, urls }: UpstreamSettings): Protocol {
  return protocol ?? (urls.some(isGrpc) ? "sglang-grpc" : "chat");
}

/** The first of an upstream's settings that does not go with the others, and why. */
export function findMisfit(settings: UpstreamSettings): [key: string, reason: string] | undefined {
  const { format, tokenizer, urls } = settings;
  const protocol = protocolOf(settings);
  const isOverGrpc = protocol === "sglang-grpc";
  const given = Object.keys(tokenSettingsSchema.omit({ context_window: true }).parse(settings));
  const ofTemplates = given.find((key) => key === "chat_template" || key === "tool_parser");

  if (urls.some(isGrpc) && !isOverGrpc) return ["protocol", "a grpc:// URL takes sglang-grpc"];
  if (given[0] && !isTokenProtocol(protocol)) {
    return [given[0], `this needs one of the protocols ${TOKEN_PROTOCOLS.join(", ")}`];
  }
  if (ofTemplates && format === "harmony") return [ofTemplates, "the format harmony takes none"];
  if ((ofTemplates || format === "template") && !tokenizer && !isOverGrpc) {
    return [ofTemplates ?? "format", "a template needs the model's folder, as 'tokenizer'"];
  }
  return undefined;
}

export function toUpstream(
  settings: UpstreamSettings,
  { connect, first_byte, idle }: Timeouts,
): RoutedUpstream {
  const { name, urls, profile, api_key, models, headers, query, body } = settings;
  const protocol = protocolOf(settings);
  const profileName = profile ?? profileNameFor(urls[0]?.hostname ?? "");

  return {
    name,
    urls: urls.map((url) => withQuery(rootFor(protocol, url), query)),
    protocol,
    apiKey: api_key,
    profileName,
    profile: resolveProfile(profileName, protocol, quirksSchema.partial().parse(settings)),
    contextWindow: settings.context_window,
    tokens: tokenSettingsSchema.parse(settings),
    headers: lowerCased(headers),
    body,
    models,
    policy: settings.policy,
    forwardsKey: settings.forward_key,
    timeouts: { connect, first_byte, idle, ...settings.timeouts },
  };
}

function withQuery(url: URL, query: Record<string, string>): URL {
  const extended = new URL(url);
  for (const [key, value] of Object.entries(query)) extended.searchParams.set(key, value);
  return extended;
}
