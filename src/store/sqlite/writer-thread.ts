import { parentPort, workerData } from "node:worker_threads";
import Database from "better-sqlite3";
import { messageOf } from "../../protocol/errors.ts";
import { BUSY_TIMEOUT_MS, Connection } from "./connection.ts";

/** `commit` makes all the transactions that have ended since the last one durable together. */
export type Step =
  | [sql: string, parameters: readonly unknown[]]
  /** A part of the next statement's parameter at this place. */
  | { at: number; piece: string }
  | ("begin" | "end" | "undo" | "commit" | "emptyLog" | "close");

/** What came of the last step of a batch. */
export interface Answer<Row = unknown> {
  rows?: Row[];
  fault?: string;
  /** After a commit: why each of its transactions failed, if it did. */
  faults?: (string | undefined)[];
}

const LONGEST_PAUSE_MS = 100;

let connection: Connection | undefined;
/** Why the transaction in progress has failed. Its later statements are skipped. */
let fault: string | undefined;
let faults: (string | undefined)[] = [];
/** The first of a group needs none, as there is nothing before it to keep. */
let hasSavepoint = false;
const sentAhead = new Map<number, string>();

parentPort?.on("message", (steps: Step[]) => {
  let answer: Answer = {};
  for (const step of steps) answer = perform(step);
  parentPort?.postMessage(answer);
  if (steps.at(-1) === "close") parentPort?.close();
});

function perform(step: Step): Answer {
  switch (step) {
    case "begin":
      fault = undefined;
      hasSavepoint = isOpen();
      return attempt(hasSavepoint ? "savepoint one" : "begin immediate");
    case "end":
      if (fault === undefined && hasSavepoint) attempt("release one");
      if (fault !== undefined) undo();
      faults.push(fault);
      return {};
    case "undo":
      sentAhead.clear();
      undo();
      return {};
    case "commit":
      return commit();
    case "emptyLog":
      connection?.emptyLog();
      return {};
    case "close":
      connection?.file.close();
      return {};
    default:
      if (Array.isArray(step)) return execute(...step);
      sentAhead.set(step.at, (sentAhead.get(step.at) ?? "") + step.piece);
      return {};
  }
}

function execute(sql: string, given: readonly unknown[]): Answer {
  const parameters = given.map((value, at) => sentAhead.get(at) ?? value);
  sentAhead.clear();
  return fault === undefined ? attempt(sql, parameters) : { fault };
}

function isOpen(): boolean {
  return connection?.file.inTransaction ?? false;
}

function attempt(sql: string, parameters?: readonly unknown[]): Answer {
  try {
    return { rows: runWhenFree(sql, parameters) };
  } catch (error) {
    fault ??= messageOf(error);
    // On a full disk SQLite rolls back by itself, and the whole group goes with it.
    if (!isOpen()) failGroup();
    return { fault };
  }
}

/** SQLite must not wait for another process by itself: an exit during that would be an abort. */
function runWhenFree(sql: string, parameters?: readonly unknown[]): unknown[] {
  for (let waitedMs = 0; ; ) {
    try {
      connection ??= new Connection(workerData, { fileMustExist: true, timeout: 0 }).configure();
      return connection.run(sql, parameters);
    } catch (error) {
      const isBusy = error instanceof Database.SqliteError && error.code.startsWith("SQLITE_BUSY");
      if (!isBusy || waitedMs >= BUSY_TIMEOUT_MS) throw error;
    }
    const pauseMs = Math.min(waitedMs + 1, LONGEST_PAUSE_MS);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
    waitedMs += pauseMs;
  }
}

function undo(): void {
  if (!isOpen()) return;
  if (hasSavepoint && !attempt("rollback to one").fault && !attempt("release one").fault) return;
  abandonGroup();
}

function commit(): Answer {
  fault = undefined;
  if (isOpen() && attempt("commit").fault) abandonGroup();

  const answer = { faults };
  faults = [];
  return answer;
}

function abandonGroup(): void {
  if (isOpen()) connection?.run("rollback");
  failGroup();
}

function failGroup(): void {
  faults = faults.map((own) => own ?? fault);
}
