import { Agent } from "undici";
import { httpHeadersOf, labelOf, secretsOf, urlUnder } from "../../backends/upstream.ts";
import type { JsonObject } from "../../base/json.ts";
import { exactRedactor, MIN_SECRET_LENGTH, prefixRedactor } from "../../base/redact.ts";
import { messageOf } from "../../protocol/errors.ts";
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

/** Gateways differ in which header they read the key from, so it is in `authorization` too. */
function anthropicHeaders(key: string | undefined): Record<string, string> {
  return { "anthropic-version": "2023-06-01", ...(key && { "x-api-key": key }) };
}

/**
 * An HTTP client for the server under test. It follows no redirect, so that the key goes only to
 * the given host.
 */
export class Endpoint {
  readonly target: ProbeTarget;
  /** Redacts the key in a message, even if the message has truncated it. */
  readonly redact: (text: string) => string;
  /** Redacts exact occurrences of the key in a body, and changes nothing else. */
  readonly redactExactly: (text: string) => string;
  // undici's header and body timeouts are off, because one deadline covers the whole reply.
  readonly #agent = new Agent({ headersTimeout: 0, bodyTimeout: 0, autoSelectFamily: true });

  constructor(target: ProbeTarget) {
    const secrets = secretsOf(target.upstream);
    const redactPrefixes = prefixRedactor(
      secrets.filter(({ length }) => length >= MIN_SECRET_LENGTH),
    );

    this.target = target;
    this.redactExactly = exactRedactor(secrets);
    this.redact = (text) => redactPrefixes(this.redactExactly(text));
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
          ...(format === "messages" && anthropicHeaders(upstream.apiKey)),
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
