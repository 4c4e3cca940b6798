import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../../protocol/errors.ts";
import { BUSY_TIMEOUT_MS, isBusy, SqliteConnection } from "./connection.ts";

/**
 * One instruction to the writer thread. `begin`, `end` and `undo` delimit a logical transaction.
 * `commit` is a group commit: it makes all those that ended since the last one durable together.
 */
export type WriterCommand =
  | [sql: string, parameters: readonly unknown[]]
  /** A piece of the next statement's parameter at index `at`. */
  | { at: number; piece: string }
  | ("begin" | "end" | "undo" | "commit" | "truncateWal" | "close");

/** The result of the last command in a batch. */
export interface WriterReply<Row = unknown> {
  rows?: Row[];
  failure?: string;
  /** After a commit, the error message of each transaction in the group, if it failed. */
  failures?: (string | undefined)[];
}

const LONGEST_PAUSE_MS = 100;

/** A lock that is met again within this time, with no write in between, counts as the same one. */
const SAME_LOCK_MS = 1000;

let connection: SqliteConnection | undefined;
/** Why the transaction in progress has failed, if it has. Its later statements are skipped. */
let failure: string | undefined;
/** The outcome of each transaction that has ended since the last commit. */
let failures: (string | undefined)[] = [];
/** The first transaction of a group needs no savepoint, as there is no earlier work to keep. */
let hasSavepoint = false;
/** The long parameters of the next statement, by index, joined from their pieces. */
const longParameters = new Map<number, string>();
/** When another process's lock was first and last met, unless a write has begun since. */
let locked: { since: number; lastSeen: number } | undefined;

parentPort?.on("message", (commands: WriterCommand[]) => {
  let reply: WriterReply = {};
  for (const command of commands) reply = perform(command);
  parentPort?.postMessage(reply);
  if (commands.at(-1) === "close") parentPort?.close();
});

function perform(command: WriterCommand): WriterReply {
  switch (command) {
    case "begin":
      failure = undefined;
      hasSavepoint = isOpen();
      return attempt(hasSavepoint ? "savepoint one" : "begin immediate");
    case "end":
      if (failure === undefined && hasSavepoint) attempt("release one");
      if (failure !== undefined) undo();
      failures.push(failure);
      return {};
    case "undo":
      longParameters.clear();
      undo();
      return {};
    case "commit":
      return commit();
    case "truncateWal":
      connection?.truncateWal();
      return {};
    case "close":
      connection?.file.close();
      return {};
    default:
      if (Array.isArray(command)) return execute(...command);
      longParameters.set(command.at, (longParameters.get(command.at) ?? "") + command.piece);
      return {};
  }
}

function execute(sql: string, given: readonly unknown[]): WriterReply {
  const parameters = given.map((value, at) => longParameters.get(at) ?? value);
  longParameters.clear();
  return failure === undefined ? attempt(sql, parameters) : { failure };
}

function isOpen(): boolean {
  return connection?.file.inTransaction ?? false;
}

function attempt(sql: string, parameters?: readonly unknown[]): WriterReply {
  try {
    return { rows: runWhenFree(sql, parameters) };
  } catch (error) {
    failure ??= messageOf(error);
    // On a full disk SQLite rolls back by itself, which undoes the whole group.
    if (!isOpen()) failGroup();
    return { failure };
  }
}

/**
 * Runs a statement, retrying while another process has the lock. SQLite's own busy time-out is not
 * used, because exiting while the thread waits in native code would abort the process.
 */
function runWhenFree(sql: string, parameters?: readonly unknown[]): unknown[] {
  for (;;) {
    try {
      connection ??= new SqliteConnection(workerData, {
        fileMustExist: true,
        timeout: 0,
      }).configure();
      const rows = connection.run(sql, parameters);
      locked = undefined;
      return rows;
    } catch (error) {
      if (!isBusy(error) || !waitForLock()) throw error;
    }
  }
}

/**
 * Pauses before the next try, or returns false if the lock has been held for too long. The time
 * counts from when any write first met the lock, so the waits of queued writes do not add up.
 */
function waitForLock(): boolean {
  const now = performance.now();
  const since = locked && now - locked.lastSeen < SAME_LOCK_MS ? locked.since : now;
  locked = { since, lastSeen: now };
  if (now - since >= BUSY_TIMEOUT_MS) return false;

  const pauseMs = Math.min(now - since + 1, LONGEST_PAUSE_MS);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
  return true;
}

function undo(): void {
  if (!isOpen()) return;
  if (hasSavepoint && !attempt("rollback to one").failure && !attempt("release one").failure)
    return;
  abandonGroup();
}

function commit(): WriterReply {
  failure = undefined;
  if (isOpen() && attempt("commit").failure) abandonGroup();

  const reply = { failures };
  failures = [];
  return reply;
}

function abandonGroup(): void {
  if (isOpen()) connection?.run("rollback");
  failGroup();
}

function failGroup(): void {
  failures = failures.map((own) => own ?? failure);
}
