import { createHash } from "node:crypto";
import type { JsonObject } from "../base/json.ts";
import { secretsAmong } from "../base/redact.ts";
import type { Profile } from "./profile.ts";
import type { TokenSettings } from "./tokens/settings.ts";

/** By these, Callsign renders the prompt and parses the model's tokens itself. */
export const TOKEN_PROTOCOLS = [
  "sglang-grpc",
  "sglang-generate",
  "vllm-completions",
  "llamacpp-completion",
] as const;

export const PROTOCOLS = ["chat", "responses", ...TOKEN_PROTOCOLS] as const;

export type Protocol = (typeof PROTOCOLS)[number];
export type TokenProtocol = (typeof TOKEN_PROTOCOLS)[number];

export function isTokenProtocol(protocol: Protocol): protocol is TokenProtocol {
  return TOKEN_PROTOCOLS.some((each) => each === protocol);
}

/** Whether the protocol's routes lie beside `/v1`, and not under it. */
export function liesBesideV1(protocol: Protocol): boolean {
  return protocol === "sglang-generate" || protocol === "llamacpp-completion";
}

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
  tokens: TokenSettings;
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
