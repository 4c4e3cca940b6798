import { setTimeout as pause } from "node:timers/promises";
import type { Logger } from "pino";
import { messageOf } from "../protocol/errors.ts";
import { unixTime } from "../protocol/response.ts";
import type { Store } from "../turn/store.ts";

type Log = Pick<Logger, "info" | "warn">;

const LONGEST_SWEEP_INTERVAL_SECONDS = 60;

/** Leaves the database to requests for a while. */
const BATCH_PAUSE_MS = 50;

/** Deletes what is older than `seconds`, now and then, until the returned function is called. */
export function startRetention(store: Store, seconds: number, log: Log): () => Promise<void> {
  const stopping = new AbortController();
  const { signal } = stopping;
  const intervalMs = Math.min(seconds, LONGEST_SWEEP_INTERVAL_SECONDS) * 1000;

  async function run() {
    do await sweep(store, Math.floor(unixTime() - seconds), log, signal);
    while (await rest(intervalMs, signal));
  }
  const running = run();

  return () => {
    stopping.abort();
    return running;
  };
}

async function sweep(store: Store, before: number, log: Log, signal: AbortSignal): Promise<void> {
  const total = { responses: 0, conversations: 0 };
  try {
    do {
      const { responses, conversations } = await store.expire(before);
      // Either nothing is left, or another replica is at the same work and will finish it.
      if (responses + conversations === 0) break;
      total.responses += responses;
      total.conversations += conversations;
    } while (await rest(BATCH_PAUSE_MS, signal));
  } catch (error) {
    log.warn({ error: messageOf(error) }, "Old data could not be deleted, and is left for later");
  }
  if (total.responses + total.conversations > 0) log.info(total, "Old data deleted");
}

/** False if it was told to stop. */
function rest(ms: number, signal: AbortSignal): Promise<boolean> {
  return pause(ms, true, { signal }).catch(() => false);
}
