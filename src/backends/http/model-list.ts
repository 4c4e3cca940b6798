import { setTimeout as pause } from "node:timers/promises";
import * as z from "zod";
import { lenient } from "../../base/zod-schemas.ts";
import type { ForwardedHeaders } from "../../turn/backend.ts";
import type { WorkerClient } from "./worker-client.ts";

/**
 * How long a known window is trusted. An engine may be restarted with another window at any time.
 */
const WINDOW_TTL_MS = 30_000;

/** How long a turn or a listing waits for `/models`, before it uses the last known window. */
const WINDOW_WAIT_MS = 2000;

/**
 * How long the first reply waits for `/models`. It waits longer, as it has no known window to use.
 */
const FIRST_WINDOW_WAIT_MS = 10_000;

const tokens = lenient(z.int().positive());

/** The list of OpenAI and of Anthropic, with the fields that each engine has for the window. */
const modelList = z
  .object({
    data: z.array(
      z
        .object({
          id: z.string(),
          /** vLLM and SGLang. */
          max_model_len: tokens,
          /** OpenRouter, Together and Kimi. */
          context_length: tokens,
          /** Anthropic. */
          max_input_tokens: tokens,
          /** Groq. */
          context_window: tokens,
          /** Mistral. */
          max_context_length: tokens,
          /**
           * llama.cpp. Its `n_ctx_train` is not used, being the model's limit and not the server's.
           */
          meta: lenient(z.object({ n_ctx: tokens })),
        })
        .transform((model) => ({
          name: model.id,
          window:
            model.max_model_len ??
            model.context_length ??
            model.max_input_tokens ??
            model.context_window ??
            model.max_context_length ??
            model.meta?.n_ctx,
        })),
    ),
  })
  .transform(({ data }) => data);

/** Asks a worker for its models, each with its context window if the worker tells that. */
export type ModelQuery = (
  client: WorkerClient,
  headers: ForwardedHeaders | undefined,
) => Promise<{ name: string; window: number | undefined }[]>;

/** Makes the query for a route that lists models as OpenAI and Anthropic do. */
export function modelQuery(route: string): ModelQuery {
  return async (client, headers) => {
    const list = modelList.safeParse(await client.get(route, { headers }));
    if (!list.success) throw client.errors.failure("answered /models with no list of models.");
    return list.data;
  };
}

interface ModelListFetch {
  at: number;
  done: Promise<unknown>;
  /**
   * Whether the worker had just served a reply for the same key. If so, a failure is likely to
   * recur.
   */
  followedReply: boolean;
  hasFailed: boolean;
}

/**
 * Fetches and caches one worker's `/models`: the names of its models, and their context windows.
 */
export class ModelList {
  readonly #client: WorkerClient;
  readonly #list: ModelQuery;
  #windows = new Map<string, number | undefined>();
  #lastFetch: ModelListFetch | undefined;

  constructor(client: WorkerClient, list = modelQuery("models")) {
    this.#client = client;
    this.#list = list;
  }

  /** Fetches the models' names, bypassing the cache, and refreshes the cached windows. */
  names(headers?: ForwardedHeaders, followedReply = false): Promise<string[]> {
    const names = this.#query(headers);
    const answered = names.catch(() => {
      started.hasFailed = true;
    });
    const waitMs = followedReply && !this.#lastFetch ? FIRST_WINDOW_WAIT_MS : WINDOW_WAIT_MS;
    const done = Promise.race([answered, pause(waitMs, 0, { ref: false })]);
    const started: ModelListFetch = {
      at: performance.now(),
      done,
      followedReply,
      hasFailed: false,
    };
    this.#lastFetch = started;
    return names;
  }

  /**
   * Like `windowOf`, but repeats a fetch that failed. A worker that has just replied is up and
   * accepts this key, whereas the last fetch may have come before it was up, or with another
   * client's bad key.
   */
  async windowAfterReply(model: string, headers?: ForwardedHeaders): Promise<number | undefined> {
    await this.#lastFetch?.done;
    const last = this.#lastFetch;
    const mustFetch = !last || this.#isStale || (last.hasFailed && !last.followedReply);
    if (mustFetch && !this.#client.upstream.contextWindow)
      this.names(headers, true).catch(() => {});
    return this.windowOf(model, headers);
  }

  /**
   * Returns the configured window, or else the one that the worker last reported. It never rejects.
   */
  async windowOf(model: string, headers?: ForwardedHeaders): Promise<number | undefined> {
    const { contextWindow } = this.#client.upstream;
    if (contextWindow) return contextWindow;

    if (!this.#lastFetch || this.#isStale) this.names(headers).catch(() => {});
    await this.#lastFetch?.done;
    if (this.#windows.has(model)) return this.#windows.get(model);
    // An engine with a single model serves it under whatever name it is asked for.
    return this.#windows.size === 1 ? [...this.#windows.values()][0] : undefined;
  }

  /**
   * Refreshes stale windows while a reply is generated, so that the reply's end need not wait for
   * them.
   */
  prefetch(model: string, headers?: ForwardedHeaders): void {
    if (this.#isStale) void this.windowOf(model, headers);
  }

  get #isStale(): boolean {
    return this.#lastFetch !== undefined && performance.now() - this.#lastFetch.at > WINDOW_TTL_MS;
  }

  async #query(headers: ForwardedHeaders | undefined): Promise<string[]> {
    const listed = await this.#list(this.#client, headers);
    this.#windows = new Map(listed.map(({ name, window }) => [name, window]));
    return [...this.#windows.keys()];
  }
}
