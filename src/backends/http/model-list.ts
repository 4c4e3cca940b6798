import { setTimeout as pause } from "node:timers/promises";
import * as z from "zod";
import { lenient } from "../../protocol/schema.ts";
import type { Forwarded } from "../../turn/backend.ts";
import type { WorkerClient } from "./worker-client.ts";

/** An engine may be restarted with another window at any time. */
const WINDOW_LIFE_MS = 30_000;

/** How long a turn or a listing waits to hear a window. After that, the last known one counts. */
const WINDOW_WAIT_MS = 2000;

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

/** What one worker says at `/models`: the names of its models, and their context windows. */
export class ModelList {
  readonly #client: WorkerClient;
  #windows = new Map<string, number | undefined>();
  #lastAsked: { at: number; done: Promise<unknown> } | undefined;

  constructor(client: WorkerClient) {
    this.#client = client;
  }

  /** Asks the worker now. */
  names(headers?: Forwarded): Promise<string[]> {
    const names = this.#ask(headers);
    const done = Promise.race([names.catch(() => {}), pause(WINDOW_WAIT_MS, 0, { ref: false })]);
    this.#lastAsked = { at: performance.now(), done };
    return names;
  }

  /** The configured window, or else the one that the worker has told lately. It never rejects. */
  async windowOf(model: string, headers?: Forwarded): Promise<number | undefined> {
    const { contextWindow } = this.#client.upstream;
    if (contextWindow) return contextWindow;

    if (!this.#lastAsked || this.#isStale) this.names(headers).catch(() => {});
    await this.#lastAsked?.done;
    if (this.#windows.has(model)) return this.#windows.get(model);
    // An engine with a single model serves it under whatever name it is asked for.
    return this.#windows.size === 1 ? [...this.#windows.values()][0] : undefined;
  }

  /** Renews old windows while a reply is generated, so that its end need not wait for them. */
  prefetch(model: string, headers?: Forwarded): void {
    if (this.#isStale) void this.windowOf(model, headers);
  }

  get #isStale(): boolean {
    return this.#lastAsked !== undefined && performance.now() - this.#lastAsked.at > WINDOW_LIFE_MS;
  }

  async #ask(headers: Forwarded | undefined): Promise<string[]> {
    const list = modelList.safeParse(await this.#client.get("models", { headers }));
    if (!list.success)
      throw this.#client.errors.failure("answered /models with no list of models.");
    this.#windows = new Map(list.data.data.map(({ name, window }) => [name, window]));
    return [...this.#windows.keys()];
  }
}
