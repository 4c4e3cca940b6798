import { setTimeout as pause } from "node:timers/promises";
import * as z from "zod";
import { lenient } from "../../base/zod-schemas.ts";
import type { ForwardedHeaders } from "../../turn/backend.ts";
import type { WorkerClient } from "./worker-client.ts";

/** An engine may be restarted with another window at any time. */
const WINDOW_LIFE_MS = 30_000;

/** How long a turn or a listing waits to hear a window. After that, the last known one counts. */
const WINDOW_WAIT_MS = 2000;

/** How long the first reply waits, since there is no last known window to judge it by. */
const FIRST_WINDOW_WAIT_MS = 10_000;

const tokens = lenient(z.int().positive());

const modelList = z.object({
  data: z.array(
    z
      .object({
        id: z.string(),
        /** vLLM and SGLang. */
        max_model_len: tokens,
        /** OpenRouter, Together and Kimi. */
        context_length: tokens,
        /** Groq. */
        context_window: tokens,
        /** Mistral. */
        max_context_length: tokens,
        /** llama.cpp. Its `n_ctx_train` is the model's limit, and not the server's. */
        meta: lenient(z.object({ n_ctx: tokens })),
      })
      .transform((model) => ({
        name: model.id,
        window:
          model.max_model_len ??
          model.context_length ??
          model.context_window ??
          model.max_context_length ??
          model.meta?.n_ctx,
      })),
  ),
});

interface LastAsked {
  at: number;
  done: Promise<unknown>;
  /** The worker had just served a reply for the same key, so a failure is likely to recur. */
  followedReply: boolean;
  hasFailed: boolean;
}

/** What one worker says at `/models`: the names of its models, and their context windows. */
export class ModelList {
  readonly #client: WorkerClient;
  #windows = new Map<string, number | undefined>();
  #lastAsked: LastAsked | undefined;

  constructor(client: WorkerClient) {
    this.#client = client;
  }

  /** Asks the worker now. */
  names(headers?: ForwardedHeaders, followedReply = false): Promise<string[]> {
    const names = this.#ask(headers);
    const answered = names.catch(() => {
      asked.hasFailed = true;
    });
    const waitMs = followedReply && !this.#lastAsked ? FIRST_WINDOW_WAIT_MS : WINDOW_WAIT_MS;
    const done = Promise.race([answered, pause(waitMs, 0, { ref: false })]);
    const asked: LastAsked = { at: performance.now(), done, followedReply, hasFailed: false };
    this.#lastAsked = asked;
    return names;
  }

  /** Like `windowOf`, but asks again if the last try came too early, or with another's bad key. */
  async windowAfterReply(model: string, headers?: ForwardedHeaders): Promise<number | undefined> {
    await this.#lastAsked?.done;
    const last = this.#lastAsked;
    const mustAsk = !last || this.#isStale || (last.hasFailed && !last.followedReply);
    if (mustAsk && !this.#client.upstream.contextWindow) this.names(headers, true).catch(() => {});
    return this.windowOf(model, headers);
  }

  /** The configured window, or else the one that the worker has told lately. It never rejects. */
  async windowOf(model: string, headers?: ForwardedHeaders): Promise<number | undefined> {
    const { contextWindow } = this.#client.upstream;
    if (contextWindow) return contextWindow;

    if (!this.#lastAsked || this.#isStale) this.names(headers).catch(() => {});
    await this.#lastAsked?.done;
    if (this.#windows.has(model)) return this.#windows.get(model);
    // An engine with a single model serves it under whatever name it is asked for.
    return this.#windows.size === 1 ? [...this.#windows.values()][0] : undefined;
  }

  /** Renews old windows while a reply is generated, so that its end need not wait for them. */
  prefetch(model: string, headers?: ForwardedHeaders): void {
    if (this.#isStale) void this.windowOf(model, headers);
  }

  get #isStale(): boolean {
    return this.#lastAsked !== undefined && performance.now() - this.#lastAsked.at > WINDOW_LIFE_MS;
  }

  async #ask(headers: ForwardedHeaders | undefined): Promise<string[]> {
    const list = modelList.safeParse(await this.#client.get("models", { headers }));
    if (!list.success)
      throw this.#client.errors.failure("answered /models with no list of models.");
    this.#windows = new Map(list.data.data.map(({ name, window }) => [name, window]));
    return [...this.#windows.keys()];
  }
}
