import { Agent } from "undici";
import { z } from "zod";
import type { JsonObject } from "../../protocol/json.ts";
import type { Limits } from "../../protocol/limits.ts";
import type { Reply } from "../../turn/backend.ts";
import { UpstreamErrors } from "../failures/upstream-errors.ts";
import { shapeBody } from "../shape-body.ts";
import { headersOf, type Upstream } from "../upstream.ts";
import { Exchange, type ExchangeOptions } from "./exchange.ts";
import { ReplyDecoder, type ReplyReader } from "./reply-decoder.ts";
import { serialize } from "./serialize.ts";

const modelList = z.object({ data: z.array(z.object({ id: z.string() })) });

type Conversing = Pick<ExchangeOptions, "signal" | "reply" | "reader">;

/** The HTTP side of an upstream: its connections, credentials, time-outs and errors. */
export class UpstreamClient {
  readonly upstream: Upstream;
  readonly errors: UpstreamErrors;
  readonly #limits: Limits;
  readonly #agent: Agent;
  readonly #headers: Record<string, string>;
  #turn = 0;

  constructor(upstream: Upstream, limits: Limits) {
    const { timeouts } = upstream;

    this.upstream = upstream;
    this.errors = new UpstreamErrors(upstream, limits);
    this.#limits = limits;
    this.#agent = new Agent({
      connectTimeout: Math.ceil(timeouts.connect * 1000),
      headersTimeout: Math.ceil(timeouts.first_byte * 1000),
      bodyTimeout: Math.ceil(timeouts.idle * 1000),
      autoSelectFamily: true,
    });
    this.#headers = {
      "content-type": "application/json",
      "accept-encoding": "identity",
      "user-agent": "callsign",
      ...headersOf(upstream),
    };
  }

  /** Settles when the reply has ended. It is for the reader to say whether it ended well. */
  async post(
    path: string,
    body: JsonObject,
    conversing: Conversing & { reply: Pick<Reply, "repaired"> },
  ): Promise<void> {
    const onMended = () => conversing.reply.repaired("history_text_invalid");
    return this.#send(path, serialize(shapeBody(body, this.upstream), onMended), conversing).ended;
  }

  async listModels(): Promise<string[]> {
    const list = modelList.safeParse(await this.get("models"));
    if (!list.success) throw this.errors.failure("answered /models with no list of models.");
    return list.data.data.map(({ id }) => id);
  }

  /** Only the status counts: engines answer with any body or none, and some have no such route. */
  async checkHealth(path: string): Promise<void> {
    await this.#ask(path, { progress: "closed", frame() {}, whole() {} }, true);
  }

  /** Asks for something that an engine answers at once. With `mayLack`, a 404 is no answer. */
  async get(path: string, { mayLack = false } = {}): Promise<JsonObject | undefined> {
    let body: JsonObject | undefined;
    const reader: ReplyReader = {
      progress: "reading",
      frame() {},
      whole(object) {
        body = object;
      },
    };
    await this.#ask(path, reader, mayLack);
    return body;
  }

  async #ask(path: string, reader: ReplyReader, mayLack: boolean): Promise<void> {
    const signal = AbortSignal.timeout(Math.ceil(this.upstream.timeouts.connect * 2000));
    const reply = { accepted() {}, backlog: () => undefined };

    const exchange = this.#send(path, undefined, { signal, reply, reader });
    await exchange.ended.catch((error) => {
      if (signal.aborted) throw this.errors.failure(`took too long to answer /${path}.`);
      if (!(mayLack && exchange.foundNoRoute)) throw error;
    });
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }

  #send(path: string, body: string | Buffer | undefined, conversing: Conversing): Exchange {
    conversing.signal.throwIfAborted();

    const url = this.#nextWorker();
    url.pathname = `${url.pathname.replace(/\/$/, "")}/${path}`;
    const { errors } = this;
    const decoder = new ReplyDecoder(conversing.reader, this.#limits, errors);
    const exchange = new Exchange({ ...conversing, url, decoder, errors });

    this.#agent.dispatch(
      {
        origin: url.origin,
        path: url.pathname + url.search,
        method: body === undefined ? "GET" : "POST",
        headers: this.#headers,
        body,
      },
      exchange,
    );
    return exchange;
  }

  #nextWorker(): URL {
    const { urls } = this.upstream;
    return new URL(String(urls[this.#turn++ % urls.length]));
  }
}
