import { createHash } from "node:crypto";
import type { JsonObject } from "../base/json.ts";
import { secretsAmong } from "../base/redact.ts";
import type { Profile } from "./profile.ts";
import type { ProtocolDefinition } from "./protocol-definition.ts";
import type { Protocol } from "./registry.ts";

/** The token-level protocols, as the help text of `--protocol` lists them. */
export const TOKEN_PROTOCOLS: Protocol[] = [
  "sglang-grpc",
  "sglang-generate",
  "vllm-completions",
  "llamacpp-completion",
];

export interface Timeouts {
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
  /** Each client's own key is sent, in place of one of the upstream's. */
  forwardsKey: boolean;
  profile: Profile;
  /** Added to every request. A client's own options outrank `body`. */
  headers: Record<string, string>;
  body: JsonObject;
  /** In seconds. */
  timeouts: Timeouts;
  /** In tokens. It outranks what the engine says. */
  contextWindow?: number;
  /** The configured values of the keys in `definition.settings`, already validated. */
  settings: JsonObject;
}

export function identityOf({ name, apiKey }: Upstream): string {
  const credential = createHash("sha256").update(`${name}:${apiKey}`).digest("hex");
  return `${name}/${credential.slice(0, 8)}`;
}

/** The key and the configured headers. */
export function headersOf({ apiKey, profile, headers }: Upstream): Record<string, string> {
  return { ...(apiKey && keyHeader(profile.api_key_header, apiKey)), ...headers };
}

/** What every HTTP request to the upstream carries. */
export function httpHeadersOf(upstream: Upstream): Record<string, string> {
  return { "accept-encoding": "identity", "user-agent": "callsign", ...headersOf(upstream) };
}

export function keyHeader(name: string, key: string): Record<string, string> {
  return { [name]: name === "authorization" ? `Bearer ${key}` : key };
}

/** Names under which a setting of an upstream's `body` is taken for a credential. */
const CREDENTIAL_NAME = /key|secret|password|auth|token$/i;

export function secretsOf({ apiKey, headers, urls, body }: Upstream): string[] {
  const query = urls.flatMap(({ searchParams }) => [...searchParams.values()]);
  const fields = Object.entries(body).flatMap(([name, value]) =>
    typeof value === "string" && CREDENTIAL_NAME.test(name) ? [value] : [],
  );
  return secretsAmong([...Object.values(headers), ...query, ...fields], apiKey);
}

/** A route under a worker's root, with the root's query. */
export function urlUnder(root: URL, path: string): URL {
  const url = new URL(root);
  url.pathname = `${url.pathname.replace(/\/$/, "")}/${path}`;
  return url;
}

/** A worker's URL without the query, which may hold a key. */
export function labelOf({ protocol, host, pathname }: URL): string {
  return `${protocol}//${host}${pathname}`;
}
