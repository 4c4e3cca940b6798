import type { DuplexOptions } from "node:stream";
import type { ConnectionOptions } from "node:tls";
import { Agent } from "undici";
import type { JsonObject } from "../../base/json.ts";
import type { Limits } from "../../protocol/limits.ts";
import type { ForwardedHeaders, ReplyWriter } from "../../turn/backend.ts";
import { UpstreamErrors } from "../failures/upstream-errors.ts";
import { httpHeadersOf, type Upstream, urlUnder } from "../upstream.ts";
import { type ExchangeOptions, HttpExchange } from "./exchange.ts";
import { ModelList, type ModelQuery } from "./model-list.ts";
import { ReplyDecoder, type ReplyReader } from "./reply-decoder.ts";
import { serialize, stringify } from "./serialize.ts";

const DISCARD: ExchangeOptions["sink"] = { write() {}, end() {}, isDone: false, isWhole: false };

const MAX_CACHED_URLS = 32;

/**
 * A paused stream's socket is read until it holds this many bytes. With the default of 64 kB, each
 * delta would still cost a read, and very many streams would fill the event loop however they are paced.
 */
const SOCKET_OPTIONS: DuplexOptions & ConnectionOptions = { highWaterMark: 512 };

interface SendOptions extends Pick<ExchangeOptions, "signal" | "reply" | "tap"> {
  headers?: ForwardedHeaders;
}

interface QueryOptions {
  /**
   * Whether a failure with this HTTP status counts as an answer, and is not thrown. 0 means no
   * status.
   */
  isAnswer(status: number): boolean;
  headers?: ForwardedHeaders;
  body?: string | Buffer;
}

export type RelayOptions = SendOptions & Pick<ExchangeOptions, "sink">;

/** The ways in which an API differs from OpenAI's, apart from its bodies and its routes. */
export interface ApiOptions {
  /** Headers that every request has, unless the configuration sets them. */
  headers?: Record<string, string>;
  /** Gives the headers of a credential that expires. It rejects with an `ApiError`. */
  authorize?(errors: UpstreamErrors): Promise<Record<string, string>>;
  /** Replaces the request for OpenAI's `/models`. */
  queryModels?: ModelQuery;
}

/** The HTTP side of one worker: its connections, credentials, time-outs and errors. */
export class WorkerClient {
  readonly upstream: Upstream;
  readonly errors: UpstreamErrors;
  readonly models: ModelList;
  readonly #authorize: ApiOptions["authorize"];
  readonly #root: URL;
  readonly #limits: Limits;
  readonly #agent: Agent;
  readonly #urls = new Map<string, URL>();
  readonly #headers: Record<string, string>;

  constructor(upstream: Upstream, root: URL, limits: Limits, api: ApiOptions = {}) {
    const { timeouts } = upstream;

    this.upstream = upstream;
    this.errors = new UpstreamErrors(upstream, limits);
    this.models = new ModelList(this, api.queryModels);
    this.#authorize = api.authorize;
    this.#root = root;
    this.#limits = limits;
    this.#agent = new Agent({
      connectTimeout: Math.ceil(timeouts.connect * 1000),
      headersTimeout: Math.ceil(timeouts.first_byte * 1000),
      bodyTimeout: Math.ceil(timeouts.idle * 1000),
      autoSelectFamily: true,
      connect: SOCKET_OPTIONS,
    });
    this.#headers = {
      "content-type": "application/json",
      ...api.headers,
      ...httpHeadersOf(upstream),
    };
  }

  /**
   * Posts a generation, and settles when its reply has ended. The reader judges whether it ended
   * well.
   */
  async post(
    path: string,
    body: JsonObject,
    {
      reader,
      ...options
    }: SendOptions & { reader: ReplyReader; reply: Pick<ReplyWriter, "repaired"> },
  ): Promise<void> {
    const onRepaired = () => options.reply.repaired("history_text_invalid");
    const json = await serialize(body, onRepaired);
    const sink = new ReplyDecoder(reader, this.#limits, this.errors);
    options.tap?.sent({ protocol: this.upstream.protocol, path, body: json });
    const headers = this.#authorize ? await this.#authorized(options.headers) : options.headers;
    return this.#send(path, json, { sink, ...options, headers }).ended;
  }

  /** Posts to a route under `/v1` as it is, and passes the bytes of a good answer to the sink. */
  async relay(path: string, body: JsonObject, options: RelayOptions): Promise<void> {
    const prefix = this.upstream.definition.routes === "beside_v1" ? "v1/" : "";
    return this.#send(prefix + path, await stringify(body), options).ended;
  }

  /**
   * Requests `/health`, which engines serve beside `/v1`. A provider that answers with a 4xx is up
   * too.
   */
  async checkHealth(): Promise<void> {
    const path = this.upstream.definition.routes === "beside_v1" ? "health" : "../health";
    await this.#query(path, DISCARD, { isAnswer: (status) => status > 0 && status < 500 });
  }

  /** Gets JSON that an engine answers at once. With `isOptional`, a 404 or 405 gives undefined. */
  get(
    path: string,
    { isOptional, headers }: { isOptional?: boolean; headers?: ForwardedHeaders } = {},
  ) {
    const isAnswer = (status: number) => Boolean(isOptional) && [404, 405].includes(status);
    return this.#queryJson(path, { isAnswer, headers });
  }

  /** Posts to a route that the engine may not have. Any error status gives an empty object. */
  async postOptional(path: string, payload: JsonObject, { headers }: Pick<SendOptions, "headers">) {
    const body = await serialize(payload, () => {});
    return (await this.#queryJson(path, { isAnswer: (status) => status > 0, headers, body })) ?? {};
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }

  async #queryJson(path: string, options: QueryOptions): Promise<JsonObject | undefined> {
    let body: JsonObject | undefined;
    const reader: ReplyReader = {
      progress: "reading",
      frame() {},
      whole(object) {
        body = object;
      },
    };
    await this.#query(path, new ReplyDecoder(reader, this.#limits, this.errors), options);
    return body;
  }

  async #query(
    path: string,
    sink: RelayOptions["sink"],
    { isAnswer, headers: given, body }: QueryOptions,
  ) {
    const headers = this.#authorize ? await this.#authorized(given) : given;
    // By default this is 25 s. SGLang's health check waits up to 20 s for a token.
    const signal = AbortSignal.timeout(Math.ceil(this.upstream.timeouts.connect * 2500));
    const reply = { accepted() {}, backlog: () => undefined };

    const exchange = this.#send(path, body, { signal, reply, sink, headers });
    await exchange.ended.catch((error) => {
      if (signal.aborted) throw this.errors.slow(`took too long to answer ${path}.`);
      if (!isAnswer(exchange.status)) throw error;
    });
  }

  async #authorized(headers: ForwardedHeaders | undefined): Promise<ForwardedHeaders> {
    return { ...headers, ...(await this.#authorize?.(this.errors)) };
  }

  /** Caches the URLs of the first few routes. A path may hold a name that a client chose. */
  #urlOf(path: string): URL {
    let url = this.#urls.get(path);
    if (!url) {
      url = urlUnder(this.#root, path);
      if (this.#urls.size < MAX_CACHED_URLS) this.#urls.set(path, url);
    }
    return url;
  }

  #send(
    path: string,
    body: string | Buffer | undefined,
    { headers, ...rest }: RelayOptions,
  ): HttpExchange {
    rest.signal.throwIfAborted();

    const url = this.#urlOf(path);
    const exchange = new HttpExchange({ url, errors: this.errors, ...rest });

    this.#agent.dispatch(
      {
        origin: url.origin,
        path: url.pathname + url.search,
        method: body === undefined ? "GET" : "POST",
        headers: headers ? { ...this.#headers, ...headers } : this.#headers,
        body,
      },
      exchange,
    );
    return exchange;
  }
}
