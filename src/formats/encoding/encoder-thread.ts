import { Worker } from "node:worker_threads";
import { type BirpcReturn, createBirpc } from "birpc";
import { threadFile } from "../../base/package-root.ts";
import type { EncoderJobs } from "./encoder-worker.ts";
import type { Vocabulary } from "./vocabulary.ts";

type Jobs = BirpcReturn<EncoderJobs>;

const WORKER = threadFile("encoder-worker");

/**
 * The worker thread that renders templates and encodes prompts, so that a long prompt does not
 * block the event loop. All upstreams share it. It does not keep the process alive while it is
 * idle, and it is replaced if it crashes.
 */
export class EncoderThread {
  static #current: EncoderThread | undefined;

  readonly #worker = new Worker(WORKER);
  readonly #jobs: Jobs;
  /** The tokenizers that the thread holds. They are never evicted, as formats keep using them. */
  readonly #loaded = new Map<string, Promise<Vocabulary>>();
  #running = 0;

  static get current(): EncoderThread {
    EncoderThread.#current ??= new EncoderThread();
    return EncoderThread.#current;
  }

  private constructor() {
    this.#jobs = createBirpc<EncoderJobs>(
      {},
      {
        post: (message) => this.#worker.postMessage(message),
        on: (listener) => this.#worker.on("message", listener),
        timeout: -1,
      },
    );
    this.#worker.on("error", (error) => {
      EncoderThread.#current = undefined;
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
