import { setTimeout as pause } from "node:timers/promises";
import pLimit from "p-limit";
import type { Logger } from "pino";
import { exactHider, secretsAmong, TELLING_LENGTH } from "../../base/redact.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import { unixTime } from "../../protocol/response.ts";
import { credentialsIn } from "../../protocol/tools.ts";
import type { Store } from "../../turn/store.ts";
import type { TraceSettings } from "./settings.ts";
import { type Hide, Trace, type TraceFacts } from "./trace.ts";

const LONGEST_SWEEP_SECONDS = 60;

/** The share of the room that is kept free for what is written between two sweeps. */
const SLACK = 0.1;

/** Traces that a slow database has not taken yet. Beyond this, new ones are dropped. */
const MAX_UNSAVED_LENGTH = 64 * 1024 * 1024;

/** A request whose tools hold more than this could not be searched for them quickly. */
const MAX_CREDENTIALS_LENGTH = 30_000;

/** Decides which turns are traced, saves their traces, and keeps them within size and age. */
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

    // Also when nothing is captured, since the traces of an earlier run must still go.
    const seconds = Math.min(settings.max_age, LONGEST_SWEEP_SECONDS);
    this.#timer = setInterval(() => this.#sweepSoon(), seconds * 1000).unref();
  }

  /** Undefined for a turn that is not to be traced. `secrets` gives the keys that it must not hold. */
  begin(request: CreateRequest, secrets: () => string[]): Trace | undefined {
    const { capture, unstored, turn_bytes, total_bytes } = this.settings;
    if (capture === "off" || (request.store === false && !unstored)) return undefined;

    const own = secretsAmong(credentialsIn(request.tools ?? []));
    if (own.join().length > MAX_CREDENTIALS_LENGTH) return undefined;

    const maxBytes = Math.min(turn_bytes, total_bytes * (1 - SLACK));
    return new Trace(
      maxBytes,
      hiderOf(() => [...secrets(), ...own]),
    );
  }

  /** Saves a trace that is wanted. No client waits for that, and none fails by it. */
  end(trace: Trace, tenant: string, facts: TraceFacts, callIds: string[]): void {
    const isProblem = facts.status === "failed" || facts.repairs.length > 0;
    if (this.settings.capture === "problems" && !isProblem) return;
    if (this.#unsavedLength > MAX_UNSAVED_LENGTH) {
      this.#log.warn({ trace: facts.id }, "A trace was dropped, as the database is behind.");
      return;
    }

    const { head, text } = trace.write(facts);
    this.#unsavedLength += text.length;
    this.#inOrder("A trace could not be saved", async () => {
      this.#unsavedLength -= text.length;
      await this.#store.inspect(tenant).saveTrace(head, text, callIds);
      this.#bytesSinceSweep += Buffer.byteLength(text);
      if (this.#bytesSinceSweep > this.settings.total_bytes * SLACK) await this.#sweep();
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
    this.#inOrder("Old traces could not be deleted", () =>
      this.#sweep().finally(() => {
        this.#isSweeping = false;
      }),
    );
  }

  async #sweep(): Promise<void> {
    const { max_age, total_bytes } = this.settings;
    const prune = () => this.#store.pruneTraces(unixTime() - max_age, total_bytes * (1 - SLACK));

    this.#bytesSinceSweep = 0;
    // The pause leaves the database to requests between two batches.
    while ((await prune()) > 0 && !this.#isStopped) await pause(1);
  }

  #inOrder(complaint: string, work: () => Promise<void>): void {
    this.#queue(work).catch((error) => this.#log.warn({ error: messageOf(error) }, complaint));
  }
}

/** A short key, such as "test" or "10", is also an ordinary word, and is hidden only in refusals. */
function hiderOf(secrets: () => string[]): Hide {
  let hiders: Record<"all" | "telling", Hide> | undefined;

  return (text, isRefusal) => {
    hiders ??= {
      all: exactHider(secrets()),
      telling: exactHider(secrets().filter(({ length }) => length >= TELLING_LENGTH)),
    };
    return isRefusal ? hiders.all(text) : hiders.telling(text);
  };
}
