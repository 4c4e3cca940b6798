import { setTimeout as pause } from "node:timers/promises";
import pLimit from "p-limit";
import type { Logger } from "pino";
import { exactRedactor, MIN_SECRET_LENGTH, secretsToRedact } from "../../base/redact.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import { unixTime } from "../../protocol/response.ts";
import { credentialsIn } from "../../protocol/tools.ts";
import type { MemoryAccount } from "../../turn/memory.ts";
import type { Store } from "../../turn/store.ts";
import type { TraceSettings } from "./settings.ts";
import { type Redact, Trace, type TraceSummary } from "./trace.ts";

const LONGEST_SWEEP_SECONDS = 60;

/** The share of `total_bytes` that is kept free for the traces written between two sweeps. */
const HEADROOM = 0.1;

/** How many characters of traces may wait for a slow database before new traces are dropped. */
const MAX_UNSAVED_LENGTH = 64 * 1024 * 1024;

/** A request whose tools hold longer credentials is not traced, as redaction would be too slow. */
const MAX_CREDENTIALS_LENGTH = 30_000;

/** Decides which turns are traced, saves their traces, and prunes those by size and age. */
export class TraceStore {
  readonly settings: TraceSettings;
  readonly #store: Store;
  readonly #log: Logger;
  readonly #timer: NodeJS.Timeout;
  readonly #queue = pLimit(1);
  #unsavedLength = 0;
  #bytesSinceSweep = 0;
  #isSweeping = false;
  #isStopped = false;

  constructor(settings: TraceSettings, store: Store, log: Logger) {
    this.settings = settings;
    this.#store = store;
    this.#log = log;

    // Sweep even when capture is off, since the traces of an earlier process must still expire.
    const seconds = Math.min(settings.max_age, LONGEST_SWEEP_SECONDS);
    this.#timer = setInterval(() => this.#sweepSoon(), seconds * 1000).unref();
  }

  /**
   * Begins a trace, or returns undefined if the turn is not traced. `secrets` lists keys to redact.
   */
  begin(request: CreateRequest, memory: MemoryAccount, secrets: () => string[]): Trace | undefined {
    const { capture, unstored, turn_bytes, total_bytes } = this.settings;
    if (capture === "off" || (request.store === false && !unstored)) return undefined;

    const own = secretsToRedact(credentialsIn(request.tools ?? []));
    if (own.join().length > MAX_CREDENTIALS_LENGTH) return undefined;

    const maxBytes = Math.min(turn_bytes, total_bytes * (1 - HEADROOM));
    // The secrets are listed as late as possible, as an access token may be issued during the turn.
    return new Trace(maxBytes, memory, () => redactorFor([...secrets(), ...own]));
  }

  /** Saves a trace if `capture` selects it. Saving never delays or fails the client's request. */
  end(trace: Trace, tenant: string, summary: TraceSummary, callIds: string[]): void {
    const isProblem = summary.status === "failed" || summary.repairs.length > 0;
    if (this.settings.capture === "problems" && !isProblem) return;
    if (this.#unsavedLength > MAX_UNSAVED_LENGTH) {
      this.#log.warn({ trace: summary.id }, "A trace was dropped, as the database is behind.");
      return;
    }

    const { head, text } = trace.serialize(summary);
    this.#unsavedLength += text.length;
    this.#enqueue("A trace could not be saved", async () => {
      this.#unsavedLength -= text.length;
      await this.#store.inspect(tenant).saveTrace(head, text, callIds);
      this.#bytesSinceSweep += Buffer.byteLength(text);
      if (this.#bytesSinceSweep > this.settings.total_bytes * HEADROOM) await this.#sweep();
    });
  }

  /** Settles once the traces of the turns that have ended are saved. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    clearInterval(this.#timer);
    await this.#queue(() => {});
  }

  #sweepSoon(): void {
    if (this.#isSweeping) return;
    this.#isSweeping = true;
    this.#enqueue("Old traces could not be deleted", () =>
      this.#sweep().finally(() => {
        this.#isSweeping = false;
      }),
    );
  }

  async #sweep(): Promise<void> {
    const { max_age, total_bytes } = this.settings;
    const prune = () => this.#store.pruneTraces(unixTime() - max_age, total_bytes * (1 - HEADROOM));

    this.#bytesSinceSweep = 0;
    // The pause leaves the database to requests between two batches.
    while ((await prune()) > 0 && !this.#isStopped) await pause(1);
  }

  #enqueue(failureMessage: string, work: () => Promise<void>): void {
    this.#queue(work).catch((error) => this.#log.warn({ error: messageOf(error) }, failureMessage));
  }
}

/**
 * Returns a trace's redactor. A short key, such as "test" or "10", is also an ordinary word, so it
 * is redacted only in an upstream's error replies.
 */
function redactorFor(secrets: string[]): Redact {
  const all = exactRedactor(secrets);
  const long = exactRedactor(secrets.filter(({ length }) => length >= MIN_SECRET_LENGTH));
  return (text, isRefusal) => (isRefusal ? all(text) : long(text));
}
