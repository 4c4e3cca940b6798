import { inBatches } from "../base/batches.ts";
import { ApiError, quote } from "../protocol/errors.ts";
import type { Caller } from "../routing/caller.ts";
import { WorkerFailover } from "../routing/failover.ts";
import type { ModelTable } from "../routing/model-table.ts";
import type { FailoverSettings } from "../routing/settings.ts";
import type { FileStore } from "../turn/file-store.ts";
import type { Observe } from "../turn/observer.ts";
import { type EmbeddingOptions, normalized, requestEmbeddings } from "./embedding-request.ts";

/**
 * Every request also embeds this text, and its vector tells which model has answered. A name cannot,
 * since an engine may serve other weights under it. Stored vectors depend on this text.
 */
const PROBE = "Which model has embedded this sentence?";

/** With the probe that is 16, which every engine takes in one request. */
const INPUTS_PER_REQUEST = 15;

/** After a refusal, parts are at most this share of the longest one that was sent. */
const SHORTENING = 0.6;
const MIN_PART_LENGTH = 64;

export interface EmbedderDependencies {
  files: FileStore;
  observe: Observe;
  /** The upstreams as they are now. A reload replaces them. */
  routing(): { models: ModelTable; failover: FailoverSettings };
}

export interface EmbedOptions extends EmbeddingOptions {
  caller: Caller;
  timeoutMs: number;
  /** The most characters to send as one input. It is lowered whenever the model refuses that many. */
  window: { length: number };
}

export interface Embeddings {
  /** The id of the model that has made these vectors. Only vectors of one model can be compared. */
  model: number;
  vectors: Float32Array[];
}

/** Gets embeddings from the upstreams that serve one model name. */
export class Embedder {
  /** The model of the latest answer, if there has been one. */
  model: number | undefined;
  readonly #name: string;
  readonly #dependencies: EmbedderDependencies;

  constructor(name: string, dependencies: EmbedderDependencies) {
    this.#name = name;
    this.#dependencies = dependencies;
  }

  /** Gives one vector for each text. A text that is too long for the model gets the mean of its parts'. */
  async embed(texts: string[], options: EmbedOptions): Promise<Embeddings> {
    for (;;) {
      const parts = texts.map((text) => split(text, options.window.length));
      const embedded = await this.#embedParts(parts.flat(), options);
      if (!embedded) continue;
      const { model, vectors } = embedded;
      return { model, vectors: parts.map((own) => mean(vectors.splice(0, own.length), own)) };
    }
  }

  /** Returns undefined, with a smaller window, if a part was too long. */
  async #embedParts(parts: string[], options: EmbedOptions): Promise<Embeddings | undefined> {
    const [first = [], ...rest] = inBatches(parts, { count: INPUTS_PER_REQUEST });
    const all = await this.#request(first, options);
    if (!all) return undefined;

    for (const batch of rest) {
      const next = await this.#request(batch, options);
      if (!next) return undefined;
      if (next.model !== all.model)
        throw this.#failure("is a different model from one request to the next");
      all.vectors.push(...next.vectors);
    }
    return all;
  }

  async #request(texts: string[], options: EmbedOptions): Promise<Embeddings | undefined> {
    const { files, observe, routing } = this.#dependencies;
    const { caller, memory, timeoutMs, window } = options;
    const { models, failover: settings } = routing();
    const signal = AbortSignal.any([options.signal, AbortSignal.timeout(timeoutMs)]);
    const targets = await models.targetsOf(this.#name);
    const failover = new WorkerFailover(targets, { caller, signal, failover: settings, observe });
    const preferred = failover.route;

    // Strict JSON parsers refuse half of a surrogate pair, and that would count against the worker.
    const input = [PROBE, ...texts.map((text) => text.toWellFormed())];
    const answer = await failover
      .run({
        prompt: { relayedBody: { input: texts } },
        canRetry: () => true,
        attempt: (attempt) => requestEmbeddings(attempt, input, { signal, memory }),
      })
      .catch((error) => {
        options.signal.throwIfAborted();
        throw signal.aborted ? this.#failure(`gave no answer in ${timeoutMs / 1000} s`) : error;
      });

    const [probe, ...vectors] = answer ?? [];
    if (!probe) {
      window.length = Math.floor(Math.max(0, ...texts.map(({ length }) => length)) * SHORTENING);
      if (window.length >= MIN_PART_LENGTH) return undefined;
      throw this.#failure("refuses even a short text as too long");
    }

    // A fallback that serves another model must not set off the embedding of every file anew.
    const isPreferred = failover.route === preferred;
    const model = await (isPreferred
      ? files.identifyModel(this.#name, probe)
      : files.recognizeModel(this.#name, probe));
    if (model === undefined || (!isPreferred && model !== (this.model ?? model))) {
      throw this.#failure(`is a different model on the fallback '${failover.route.name}'`);
    }
    this.model = model;
    return { model, vectors };
  }

  #failure(problem: string): ApiError {
    return new ApiError("upstreamFailed", `The embedding model ${quote(this.#name)} ${problem}.`);
  }
}

/** Cuts a text into about equal parts of at most `maxLength` characters, between words where it can. */
function split(text: string, maxLength: number): string[] {
  if (text.length <= maxLength) return [text];
  const equal = text.length / Math.ceil(text.length / maxLength);
  const size = Math.min(Math.ceil(equal * 1.1), maxLength);
  const parts = [];

  for (let start = 0; start < text.length; ) {
    const part = text.slice(start, start + size);
    const space = start + size < text.length ? part.lastIndexOf(" ") : -1;
    const whole =
      space > size / 2 ? part.slice(0, space) : part.replace(/(?<=.)[\ud800-\udbff]$/s, "");
    if (whole.trim()) parts.push(whole);
    start += whole.length;
  }
  return parts.length > 0 ? parts : [text.slice(0, size)];
}

/** The mean of the parts' vectors, each weighted by its part's length. */
function mean(vectors: Float32Array[], parts: string[]): Float32Array {
  const [first = new Float32Array()] = vectors;
  if (vectors.length === 1) return first;
  const sumAt = (dimension: number) =>
    vectors.reduce(
      (sum, vector, at) => sum + (vector[dimension] ?? 0) * (parts[at]?.length ?? 0),
      0,
    );
  return normalized(first.map((_, dimension) => sumAt(dimension)));
}
