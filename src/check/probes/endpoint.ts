import { Agent } from "undici";
import { authorizerFor } from "../../backends/cloud/authorizer.ts";
import { UpstreamErrors } from "../../backends/failures/upstream-errors.ts";
import { httpHeadersOf, labelOf, secretsOf, urlUnder } from "../../backends/upstream.ts";
import type { JsonObject } from "../../base/json.ts";
import { exactRedactor, MIN_SECRET_LENGTH, prefixRedactor } from "../../base/redact.ts";
import { messageOf } from "../../protocol/errors.ts";
import { limitsSchema } from "../../protocol/limits.ts";
import type { ProbeTarget } from "./parse-target.ts";

const MAX_REPLY_BYTES = 8 * 1024 * 1024;

export interface HttpRequest {
  method: "GET" | "POST" | "DELETE";
  /** The path relative to the API's root. */
  path: string;
  body?: JsonObject;
}

export interface ProbeReply {
  /** The URL that was requested, without the query, which may hold a key. */
  url: string;
  /** Zero if the server never answered. */
  status: number;
  headers: Record<string, string | string[] | undefined>;
  text: string;
  /** Why the reply did not arrive in full, such as a timeout or a connection error. */
  interruption?: string;
}

/**
 * Gateways differ in which header they read the key from, so `--protocol messages` sends it in both.
 * With `--protocol anthropic`, it goes only where the router would put it.
 */
function anthropicHeaders({ upstream }: ProbeTarget): Record<string, string> {
  const key = upstream.protocol === "anthropic" ? undefined : upstream.apiKey;
  return { "anthropic-version": "2023-06-01", ...(key && { "x-api-key": key }) };
}

/**
 * An HTTP client for the server under test. It follows no redirect, so that the key goes only to
 * the given host.
 */
export class Endpoint {
  readonly target: ProbeTarget;
  // undici's header and body timeouts are off, because one deadline covers the whole reply.
  readonly #agent = new Agent({ headersTimeout: 0, bodyTimeout: 0, autoSelectFamily: true });
  #authorize: (() => Promise<Record<string, string>>) | undefined;

  constructor(target: ProbeTarget) {
    this.target = target;
  }

  /** Redacts the key in a message, even if the message has truncated it. */
  readonly redact = (text: string): string => {
    const secrets = secretsOf(this.target.upstream);
    const long = secrets.filter(({ length }) => length >= MIN_SECRET_LENGTH);
    return prefixRedactor(long)(this.redactExactly(text));
  };

  /** Redacts exact occurrences of the key in a body, and changes nothing else. */
  readonly redactExactly = (text: string): string =>
    exactRedactor(secretsOf(this.target.upstream))(text);

  /** Gets the first token for `--google-credentials`, so that a failure ends the check at once. */
  async openCredentials(): Promise<void> {
    const { upstream } = this.target;
    const authorize = await authorizerFor(upstream);
    if (!authorize) return;

    const errors = new UpstreamErrors(upstream, limitsSchema.parse({}));
    this.#authorize = () => authorize(errors);
    await this.#authorize();
  }

  /**
   * Sends a request, and never rejects. The part of a reply that arrived before a failure is still
   * worth checking.
   */
  async send({ method, path, body }: HttpRequest): Promise<ProbeReply> {
    const { root, format, upstream, seconds } = this.target;
    const url = urlUnder(root, path);

    const signal = AbortSignal.timeout(Math.ceil(seconds * 1000));
    const reply: ProbeReply = { url: labelOf(url), status: 0, headers: {}, text: "" };
    const chunks: Buffer[] = [];
    let size = 0;

    try {
      const response = await this.#agent.request({
        origin: url.origin,
        path: url.pathname + url.search,
        method,
        headers: {
          ...(body && { "content-type": "application/json" }),
          ...httpHeadersOf(upstream),
          ...(format === "messages" && anthropicHeaders(this.target)),
          ...(await this.#authorize?.()),
        },
        body: body && JSON.stringify(body),
        signal,
      });
      reply.status = response.statusCode;
      reply.headers = response.headers;

      for await (const chunk of response.body) {
        size += chunk.length;
        if (size > MAX_REPLY_BYTES) throw new Error(`it passed ${MAX_REPLY_BYTES / 2 ** 20} MiB`);
        chunks.push(chunk);
      }
    } catch (error) {
      const cause = messageOf(error).trim();
      reply.interruption = signal.aborted ? `it took more than ${seconds} s (--timeout)` : cause;
    }
    return { ...reply, text: new TextDecoder().decode(Buffer.concat(chunks)) };
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }
}
