import { type ChildProcess, fork } from "node:child_process";
import { type BirpcReturn, createBirpc } from "birpc";
import { threadFile } from "../../base/package-root.ts";
import { MIB } from "../../protocol/limits.ts";
import { DocumentError } from "../document-error.ts";
import type { DocumentCalls } from "./document-thread.ts";

export type WorkerCalls = BirpcReturn<DocumentCalls>;

/** The worker and the kernel end a process that is too large with the first, and V8 with the others. */
const OUT_OF_MEMORY = ["SIGKILL", "SIGABRT", "SIGTRAP"];

/**
 * A process that reads documents. A thread would not do: its limits leave out buffers, which is
 * where a zip bomb grows, and the server would keep the memory that it had used.
 */
export class DocumentWorker {
  readonly calls: WorkerCalls;
  /** Set once the process has ended, to the reason that its job is to fail with. */
  endedBy: unknown;
  readonly #process: ChildProcess;
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.#process = fork(threadFile("document-process"), [String(maxBytes)], {
      // The process parses what clients send, so it is not given the keys in our environment.
      env: {},
      execArgv: [],
      stdio: "ignore",
      serialization: "advanced",
    });
    this.calls = createBirpc<DocumentCalls>(
      {},
      {
        // A message fails only if the process has ended, and the event of that tells why.
        post: (message) => this.#process.send(message, () => {}),
        on: (listener) => this.#process.on("message", listener),
        timeout: -1,
      },
    );
    this.#process.on("error", (error) => this.end(error));
    this.#process.on("exit", (code, signal) => this.end(this.#errorOfExit(signal ?? code)));
    this.#process.unref();
    this.#process.channel?.unref();
  }

  /** Drops the data of the last job. Returns whether the process has room for another. */
  async clear(): Promise<boolean> {
    const bytes = await this.calls.clear().catch(() => Number.POSITIVE_INFINITY);
    return bytes < this.#maxBytes / 3;
  }

  end(reason: unknown = new Error("The worker for documents was ended.")): void {
    if (this.endedBy) return;
    this.endedBy = reason;
    this.#process.kill("SIGKILL");
    this.calls.$close();
  }

  #errorOfExit(cause: string | number | null): Error {
    if (!OUT_OF_MEMORY.includes(String(cause))) {
      return new Error(`The worker for documents ended with ${cause}.`);
    }
    const message = `Reading the file takes more than ${this.#maxBytes / MIB} MiB of memory. Split it.`;
    return new DocumentError("too_large", message);
  }
}
