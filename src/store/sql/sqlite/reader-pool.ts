import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { threadFile } from "../../../base/package-root.ts";
import type { ReaderCommand, ReaderReply } from "./reader-thread.ts";

const THREAD = threadFile("reader-thread");
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 2 };

/** How long a thread without work is kept. */
const IDLE_MS = 30_000;

/**
 * Runs long reads on threads with read-only connections. It starts a thread whenever none is free,
 * so its caller has to limit how many reads run at once.
 */
export class ReaderPool {
  readonly #path: string;
  readonly #idle: { thread: Worker; timer: NodeJS.Timeout }[] = [];
  readonly #running = new Set<Promise<unknown>>();
  #onIdle: (() => void) | undefined;
  #isClosed = false;

  constructor(path: string) {
    this.#path = path;
  }

  async run<Row>(command: ReaderCommand): Promise<Row[]> {
    if (this.#isClosed) throw new Error("it has been closed");
    const read = this.#read<Row>(command);
    this.#running.add(read);
    const reply = await read.finally(() => this.#running.delete(read));
    if (this.#running.size === 0) {
      this.#onIdle?.();
      this.#onIdle = undefined;
    }
    if ("failure" in reply) throw new Error(reply.failure);
    return reply.rows;
  }

  /** If reads are running, calls the listener as soon as none is. It replaces any earlier listener. */
  afterReads(listener: () => void): void {
    if (this.#running.size > 0) this.#onIdle = listener;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled(this.#running);
    await Promise.all([...this.#idle].map(() => this.#stopOldest()));
  }

  async #read<Row>(command: ReaderCommand): Promise<ReaderReply<Row>> {
    const free = this.#idle.pop();
    clearTimeout(free?.timer);
    const thread =
      free?.thread ??
      new Worker(THREAD, { workerData: this.#path, resourceLimits: RESOURCE_LIMITS });

    thread.ref();
    thread.postMessage(command);
    const [reply] = await once(thread, "message");
    thread.unref();
    this.#idle.push({ thread, timer: setTimeout(() => this.#stopOldest(), IDLE_MS).unref() });
    return reply;
  }

  async #stopOldest(): Promise<void> {
    const oldest = this.#idle.shift();
    if (!oldest) return;
    clearTimeout(oldest.timer);
    oldest.thread.ref();
    oldest.thread.postMessage("close");
    await once(oldest.thread, "exit");
  }
}
