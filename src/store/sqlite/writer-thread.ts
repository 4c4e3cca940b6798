import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../protocol/errors.ts";
import { Connection } from "./connection.ts";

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
    connection ??= new Connection(workerData, { fileMustExist: true }).configure();
    return { rows: connection.run(sql, parameters) };
  } catch (error) {
    fault ??= messageOf(error);
    // On a full disk SQLite rolls back by itself, and the whole group goes with it.
    if (!isOpen()) failGroup();
    return { fault };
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
