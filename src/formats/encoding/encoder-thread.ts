import { Worker } from "node:worker_threads";
import { type BirpcReturn, createBirpc } from "birpc";
import { threadFile } from "../../base/package-root.ts";
import type { EncoderJobs } from "./encoder-worker.ts";
import type { Vocabulary } from "./vocabulary.ts";

type Jobs = BirpcReturn<EncoderJobs>;

const WORKER = threadFile("encoder-worker");

/**
 * A template cannot be interrupted, and takes up to about 20 µs for each value that it is given. A
 * character counts as this share of a value.
 */
const VALUES_PER_CHARACTER = 1 / 256;
const MAX_ORDINARY_VALUES = 10_000;

/**
 * A worker thread that renders templates and encodes prompts, so that a long prompt does not
 * block the event loop. All upstreams share it. It does not keep the process alive while it is
 * idle, and it is replaced if it crashes.
 */
export class EncoderThread {
  static readonly #threads = new Map<"ordinary" | "large", EncoderThread>();

  readonly #worker = new Worker(WORKER);
  readonly #jobs: Jobs;
  /** The tokenizers that the thread holds. They are never evicted, as formats keep using them. */
  readonly #loaded = new Map<string, Promise<Vocabulary>>();
  #running = 0;

  static get current(): EncoderThread {
    return EncoderThread.#threads.get("ordinary") ?? new EncoderThread("ordinary");
  }

  /** Very large prompts have a thread of their own, so that they hold up only each other. */
  static forPrompt(prompt: object): EncoderThread {
    if (weightOf(prompt) <= MAX_ORDINARY_VALUES) return EncoderThread.current;
    return EncoderThread.#threads.get("large") ?? new EncoderThread("large");
  }

  private constructor(prompts: "ordinary" | "large") {
    EncoderThread.#threads.set(prompts, this);
    this.#jobs = createBirpc<EncoderJobs>(
      {},
      {
        post: (message) => this.#worker.postMessage(message),
        on: (listener) => this.#worker.on("message", listener),
        timeout: -1,
      },
    );
    this.#worker.on("error", (error) => {
      EncoderThread.#threads.delete(prompts);
      this.#jobs.$close(error);
    });
  }

  async run<Result>(job: (jobs: Jobs) => Promise<Result>): Promise<Result> {
    if (this.#running++ === 0) this.#worker.ref();
    try {
      return await job(this.#jobs);
    } finally {
      if (--this.#running === 0) this.#worker.unref();
    }
  }

  /** Runs a job that loads a tokenizer, unless this thread has already loaded the one for `key`. */
  load(key: string, job: (jobs: Jobs) => Promise<Vocabulary>): Promise<Vocabulary> {
    const loading = this.#loaded.get(key) ?? this.run(job);
    this.#loaded.set(key, loading);
    return loading;
  }
}

function weightOf(value: unknown): number {
  if (typeof value === "string") return 1 + value.length * VALUES_PER_CHARACTER;
  if (typeof value !== "object" || value === null) return 1;

  let weight = 1;
  for (const each of Object.values(value)) {
    weight += weightOf(each);
    if (weight > MAX_ORDINARY_VALUES) break;
  }
  return weight;
}
