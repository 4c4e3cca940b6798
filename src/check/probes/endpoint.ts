import { Agent } from "undici";
import { httpHeadersOf, labelOf, secretsOf, urlUnder } from "../../backends/upstream.ts";
import type { JsonObject } from "../../base/json.ts";
import { exactHider, secretHider, TELLING_LENGTH } from "../../base/redact.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Target } from "./parse-target.ts";

const MAX_REPLY_BYTES = 8 * 1024 * 1024;

export interface HttpRequest {
  method: "GET" | "POST" | "DELETE";
  /** Under the API's root. */
  path: string;
  body?: JsonObject;
}

export interface Answer {
  /** The route that was asked, without the query, which may hold a key. */
  place: string;
  /** Zero if the server never answered. */
  status: number;
  headers: Record<string, string | string[] | undefined>;
  text: string;
  /** Why the reply did not come to its end. */
  breach?: string;
}

/** The server under test. It follows no redirect, so the key goes to the given host alone. */
export class Endpoint {
  readonly target: Target;
  /** Takes the key out of a message, which may have cut it short. */
  readonly hide: (text: string) => string;
  /** Takes the key out of a body, and leaves all else as it was. */
  readonly hideExactly: (text: string) => string;
  // One deadline covers a whole reply, in place of undici's for its head and for each read.
  readonly #agent = new Agent({ headersTimeout: 0, bodyTimeout: 0, autoSelectFamily: true });

  constructor(target: Target) {
    const secrets = secretsOf(target.upstream);
    const hideStarts = secretHider(secrets.filter(({ length }) => length >= TELLING_LENGTH));

    this.target = target;
    this.hideExactly = exactHider(secrets);
    this.hide = (text) => hideStarts(this.hideExactly(text));
  }

  /** Never rejects: whatever came before a breach is evidence too. */
  async send({ method, path, body }: HttpRequest): Promise<Answer> {
    const { root, upstream, seconds } = this.target;
    const url = urlUnder(root, path);

    const signal = AbortSignal.timeout(Math.ceil(seconds * 1000));
    const answer: Answer = { place: labelOf(url), status: 0, headers: {}, text: "" };
    const chunks: Buffer[] = [];
    let size = 0;

    try {
      const reply = await this.#agent.request({
        origin: url.origin,
        path: url.pathname + url.search,
        method,
        headers: {
          ...(body && { "content-type": "application/json" }),
          ...httpHeadersOf(upstream),
        },
        body: body && JSON.stringify(body),
        signal,
      });
      answer.status = reply.statusCode;
      answer.headers = reply.headers;

      for await (const chunk of reply.body) {
        size += chunk.length;
        if (size > MAX_REPLY_BYTES) throw new Error(`it passed ${MAX_REPLY_BYTES / 2 ** 20} MiB`);
        chunks.push(chunk);
      }
    } catch (error) {
      const cause = messageOf(error).trim();
      answer.breach = signal.aborted ? `it took more than ${seconds} s (--timeout)` : cause;
    }
    return { ...answer, text: new TextDecoder().decode(Buffer.concat(chunks)) };
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }
}
