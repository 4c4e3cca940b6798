import type { Logger } from "pino";
import { loadConfig, misspeltVariables } from "../config/load-config.ts";
import type { Flags } from "../config/overrides.ts";
import type { Config } from "../config/schema.ts";
import { type Router, startRouter } from "../server/start-router.ts";
import { describeLocation, lockForServing, openStore } from "../store/open.ts";
import { startRetention } from "../store/retention.ts";
import { createLogger, type ProcessLog } from "../telemetry/logger.ts";
import { formatBanner } from "./banner.ts";
import { reloadOnSignal } from "./reload.ts";

/**
 * A second signal within this time is ignored. A terminal sends Ctrl-C both to npm and to this
 * process, and npm forwards its copy, so one key press arrives twice.
 */
const DUPLICATE_SIGNAL_MS = 500;

/** How long interrupted turns get to be stored, and how long the database gets to close. */
const FORCED_EXIT_MS = 4000;

/** How long the process may take to end by itself, once the server has stopped. */
const LINGER_MS = 500;

/** This goes straight to stderr, because a migration blocks the thread that flushes the log. */
const MIGRATING = "Migrating the database to this release. A large one takes a while.\n";

/** Runs `callsign serve`, and resolves when the server has stopped. */
export async function serve(flags: Flags): Promise<void> {
  const notes = misspeltVariables(process.env);
  const config = loadConfig(flags, process.env, (note) => notes.push(note));
  const processLog = await createLogger(config.log_level);
  const { log } = processLog;
  for (const note of notes) log.warn(note);

  const unlock = lockForServing(config.db);
  try {
    await serveUntilStopped(config, flags, processLog);
  } finally {
    unlock();
    // An unread log, or a socket to a frozen database, would keep the process alive.
    setTimeout(() => processLog.exit(), LINGER_MS).unref();
  }
}

async function serveUntilStopped(config: Config, flags: Flags, processLog: ProcessLog) {
  const { log } = processLog;
  const deadline = new ExitDeadline(processLog);
  const store = await openStore(config.db, () => process.stderr.write(MIGRATING));
  const stopRetention = config.retention ? startRetention(store, config.retention, log) : undefined;
  try {
    const router = await startRouter(config, store, log);
    const stopped = stopOnSignal(router, config.timeouts.drain, log, deadline);
    reloadOnSignal(router, config, () => loadConfig(flags, process.env), log);
    process.stderr.write(formatBanner(router.url, describeLocation(config.db), config));
    await stopped;
  } finally {
    deadline.start();
    await stopRetention?.();
    await store.close();
    deadline.cancel();
  }
}

/** Ends the process with a failure if the database keeps it from stopping. */
class ExitDeadline {
  readonly #processLog: ProcessLog;
  #timer: NodeJS.Timeout | undefined;

  constructor(processLog: ProcessLog) {
    this.#processLog = processLog;
  }

  start(): void {
    this.#timer ??= setTimeout(() => {
      const { log, exit } = this.#processLog;
      log.error("Stopping without waiting any longer, as the database does not answer.");
      exit(1);
    }, FORCED_EXIT_MS).unref();
  }

  cancel(): void {
    clearTimeout(this.#timer);
  }
}

async function stopOnSignal(
  router: Router,
  drainSeconds: number,
  log: Logger,
  deadline: ExitDeadline,
): Promise<void> {
  const onSignal = (listener: () => void) => process.on("SIGINT", listener).on("SIGTERM", listener);
  await new Promise<void>(onSignal);

  log.info("Stopping once the running responses have ended. Signal again to end them now.");
  function interrupt(): void {
    router.interrupt();
    deadline.start();
  }
  setTimeout(() => onSignal(interrupt), DUPLICATE_SIGNAL_MS).unref();
  setTimeout(interrupt, drainSeconds * 1000).unref();
  await router.close();
}
