import { createHash } from "node:crypto";
import type { JsonObject } from "../base/json.ts";
import { secretsToRedact } from "../base/redact.ts";
import { issuedTokens } from "./cloud/issued-tokens.ts";
import type { Profile } from "./profile.ts";
import type { ProtocolDefinition } from "./protocol-definition.ts";
import type { Protocol } from "./registry.ts";

export interface UpstreamTimeouts {
  connect: number;
  first_byte: number;
  idle: number;
}

/** One configured engine or provider. */
export interface Upstream {
  name: string;
  /** The API's root on each worker, such as `http://127.0.0.1:8000/v1`. */
  urls: URL[];
  protocol: Protocol;
  /** The registry's entry for `protocol`. */
  definition: ProtocolDefinition;
  apiKey?: string;
  /** Whether each client's own key is sent to the upstream, in place of `apiKey`. */
  forwardsKey: boolean;
  profile: Profile;
  /** `headers` and `body` are added to every request. A client's own options override `body`. */
  headers: Record<string, string>;
  body: JsonObject;
  /** The time-outs, in seconds. */
  timeouts: UpstreamTimeouts;
  /** The configured context window, in tokens. It overrides what the engine reports. */
  contextWindow?: number;
  /** The most tokens that one call of the model may generate, whatever the client asks for. */
  maxOutputTokens?: number;
  /** The configured values of the keys in `definition.settings`, already validated. */
  settings: JsonObject;
}

export function identityOf({ name, apiKey }: Upstream): string {
  const credential = createHash("sha256").update(`${name}:${apiKey}`).digest("hex");
  return `${name}/${credential.slice(0, 8)}`;
}

/** Returns the header that carries the upstream's key, and the configured headers. */
export function headersOf({ apiKey, profile, headers }: Upstream): Record<string, string> {
  return { ...(apiKey && keyHeader(profile.api_key_header, apiKey)), ...headers };
}

/** Returns the headers that every HTTP request to the upstream carries. */
export function httpHeadersOf(upstream: Upstream): Record<string, string> {
  return { "accept-encoding": "identity", "user-agent": "callsign", ...headersOf(upstream) };
}

export function keyHeader(name: string, key: string): Record<string, string> {
  return { [name]: name === "authorization" ? `Bearer ${key}` : key };
}

/** A field of an upstream's `body` with such a name is treated as a credential, and is redacted. */
const CREDENTIAL_NAME = /key|secret|password|auth|token$/i;

export function secretsOf({ apiKey, headers, urls, body }: Upstream): string[] {
  const query = urls.flatMap(({ searchParams }) => [...searchParams.values()]);
  const fields = Object.entries(body).flatMap(([name, value]) =>
    typeof value === "string" && CREDENTIAL_NAME.test(name) ? [value] : [],
  );
  return secretsToRedact(
    [...Object.values(headers), ...query, ...fields, ...issuedTokens()],
    apiKey,
  );
}

/** Returns the URL of a route under a worker's root. It keeps the root's query, and the route's. */
export function urlUnder(root: URL, route: string): URL {
  const url = new URL(root);
  const [path, query] = route.split("?");
  for (const [name, value] of new URLSearchParams(query)) url.searchParams.set(name, value);
  url.pathname = `${url.pathname.replace(/\/$/, "")}/${path}`;
  return url;
}

/** Escapes a model's name, which a client may have chosen, so that it stays one segment of a path. */
export function pathSegment(model: string): string {
  // Vertex names the versions of Claude with an `@`.
  return encodeURIComponent(model.replace(/\p{Cs}/gu, "\ufffd")).replaceAll("%40", "@");
}

/** Whether a worker's URL is that of a project on Google's Vertex, whatever its host. */
export function isVertex({ pathname }: URL): boolean {
  return /\/projects\/[^/]+\/locations\/[^/]+/.test(pathname);
}

/** Returns a worker's URL for logs and metrics. It omits the query, which may hold a key. */
export function labelOf({ protocol, host, pathname }: URL): string {
  return `${protocol}//${host}${pathname}`;
}
