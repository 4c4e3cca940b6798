import { pino } from "pino";

/** Once this much of the log waits for its reader, further lines are dropped. */
const MAX_PENDING_BYTES = 4 * 1024 * 1024;

/** How long a process that is ending waits for its log to be read. */
const LAST_WRITE_MS = 1000;

/** How soon to write again after an error, such as a full disk. */
const RETRY_MS = 1000;

/**
 * Writes log lines to standard output from the thread pool, so that a reader that has stopped can
 * neither stall the server, nor fill its memory, nor keep it from ending.
 */
export class LogOutput {
  readonly #stream = pino.destination({
    dest: process.stdout.fd,
    sync: false,
    retryEAGAIN: () => this.#mayRetry(),
  });
  #pendingBytes = 0;
  #dropped = 0;
  #isClosed = false;
  /** Whether the latest write has returned without taking anything, and so occupies no thread. */
  #wasRefused = false;
  #retryUntil = Number.POSITIVE_INFINITY;

  /** `onDropped` is told how many lines were dropped, once all before them have been written. */
  constructor(onDropped: (lines: number) => void) {
    this.#stream.on("write", (bytes: number) => {
      this.#pendingBytes -= bytes;
      this.#wasRefused = false;
    });
    this.#stream.on("drain", () => {
      const lines = this.#dropped;
      this.#dropped = 0;
      if (lines > 0) onDropped(lines);
    });
    this.#stream.on("error", (error: NodeJS.ErrnoException) => {
      this.#wasRefused = true;
      if (error.code === "EPIPE") this.#isClosed = true;
      else setTimeout(() => this.#isClosed || this.#stream.write(""), RETRY_MS).unref();
    });
    process.prependOnceListener("exit", () => this.#flushAtExit());
  }

  write(line: string): void {
    if (this.#isClosed) return;
    if (this.#dropped > 0 || this.#pendingBytes > MAX_PENDING_BYTES) {
      this.#dropped++;
      return;
    }
    this.#pendingBytes += Buffer.byteLength(line);
    this.#stream.write(line);
  }

  /** Ends the process once the log has been written, or after a short wait for that. */
  exit(code?: number): void {
    const exit = () => process.exit(code);
    if (this.#isClosed || this.#pendingBytes === 0) exit();

    this.#stream.on("drain", () => this.#pendingBytes === 0 && exit());
    setTimeout(() => {
      // Node joins its thread pool at exit, so only a signal can end a process whose thread waits
      // in a blocking write. A pipe is blocking if another program that shares it has made it so.
      if (!this.#wasRefused) process.kill(process.pid, "SIGKILL");
      this.#retryUntil = 0;
      exit();
    }, LAST_WRITE_MS);
  }

  #mayRetry(): boolean {
    this.#wasRefused = true;
    return performance.now() < this.#retryUntil;
  }

  /** This runs before pino's own flush, which would wait for a full pipe without end. */
  #flushAtExit(): void {
    this.#isClosed = true;
    this.#retryUntil = Math.min(this.#retryUntil, performance.now() + LAST_WRITE_MS);
    try {
      this.#stream.flushSync();
    } catch {
      // Nobody reads the log, so there is nowhere to report that.
    }
    this.#stream.destroy();
  }
}
