import type { Logger } from "pino";
import { loadConfig, misspeltVariables } from "../config/load-config.ts";
import type { Flags } from "../config/overrides.ts";
import { type Router, startRouter } from "../server/start-router.ts";
import { describeLocation, openStore } from "../store/open.ts";
import { startRetention } from "../store/retention.ts";
import { createLogger } from "../telemetry/logger.ts";
import { formatBanner } from "./banner.ts";
import { reloadOnSignal } from "./reload.ts";

/**
 * A second signal within this time is ignored. A terminal sends Ctrl-C both to npm and to this
 * process, and npm forwards its copy, so one key press arrives twice.
 */
const DUPLICATE_SIGNAL_MS = 500;

/** How long interrupted turns get to be stored before the process exits. */
const FORCED_EXIT_MS = 4000;

/** This goes straight to stderr, because a migration blocks the thread that flushes the log. */
const MIGRATING = "Migrating the database to this release. A large one takes a while.\n";

/** Runs `callsign serve`, and resolves when the server has stopped. */
export async function serve(flags: Flags): Promise<void> {
  const notes = misspeltVariables(process.env);
  const config = loadConfig(flags, process.env, (note) => notes.push(note));
  const log = await createLogger(config.log_level);
  for (const note of notes) log.warn(note);

  const store = await openStore(config.db, () => process.stderr.write(MIGRATING));
  const stopRetention = config.retention ? startRetention(store, config.retention, log) : undefined;
  try {
    const router = await startRouter(config, store, log);
    const stopped = stopOnSignal(router, config.timeouts.drain, log);
    reloadOnSignal(router, config, () => loadConfig(flags, process.env), log);
    process.stderr.write(formatBanner(router.url, describeLocation(config.db), config));
    await stopped;
  } finally {
    await stopRetention?.();
    await store.close();
  }
}

async function stopOnSignal(router: Router, drainSeconds: number, log: Logger): Promise<void> {
  const onSignal = (listener: () => void) => process.on("SIGINT", listener).on("SIGTERM", listener);
  await new Promise<void>(onSignal);

  log.info("Stopping once the running responses have ended. Signal again to end them now.");
  function interrupt(): void {
    router.interrupt();
    setTimeout(() => {
      log.error("Stopping without waiting any longer, as the database does not answer.");
      process.exit(1);
    }, FORCED_EXIT_MS).unref();
  }
  setTimeout(() => onSignal(interrupt), DUPLICATE_SIGNAL_MS).unref();
  setTimeout(interrupt, drainSeconds * 1000).unref();
  await router.close();
}
