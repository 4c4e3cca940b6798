import { closeSync, openSync, realpathSync, rmSync, statSync } from "node:fs";
import Database from "better-sqlite3";
import { messageOf } from "../../../protocol/errors.ts";
import { isBusy } from "./connection.ts";
import { hasLog, prepareFile, readVersion } from "./file.ts";

/** This is long enough for one of two servers that start together to win. */
const WAIT_MS = 500;

const ADVICE = "Stop it, or choose another file with --db. To run several servers, use PostgreSQL.";
const SERVED = `another 'callsign serve' is using it. ${ADVICE}`;
const ALIASED = `another process has it open under another name, by a hard link or a mount. ${ADVICE}`;

/**
 * Makes this process the only server of a database, since conversation locks are held in memory.
 * The lock is SQLite's own, on an empty file beside the database, so the operating system releases
 * it when the process ends in any way. Returns the function that releases it earlier.
 */
export function takeServeLock(path: string): () => void {
  prepareFile(path);
  const target = realpathSync(path);
  const lockPath = `${target}-lock`;
  const lock = lockFile(lockPath, statSync(target).mode);

  try {
    refuseAliased(target);
  } catch (error) {
    lock.close();
    rmSync(lockPath, { force: true });
    throw error;
  }
  // The file stays. If it were removed, two servers could each lock a different file of that name.
  return () => lock.close();
}

function lockFile(path: string, mode: number): Database.Database {
  let file: Database.Database | undefined;
  try {
    // Closing any descriptor of a file releases the process's locks on it, so open only a new one.
    if (!statSync(path, { throwIfNoEntry: false })) closeSync(openSync(path, "a", mode & 0o666));
    file = new Database(path, { timeout: WAIT_MS });
    return file.exec("pragma journal_mode = memory; begin exclusive");
  } catch (cause) {
    file?.close();
    const reason = isBusy(cause) ? SERVED : `${path} cannot be locked: ${messageOf(cause)}`;
    throw new Error(reason, { cause });
  }
}

/**
 * A hard link or a mounted file has a lock file and a WAL of its own. So if the database is in use
 * though no WAL lies beside this name, it is in use under another. This also refuses a file that is
 * not Callsign's.
 */
function refuseAliased(target: string): void {
  if (hasLog(target)) return;
  const file = new Database(target, { timeout: WAIT_MS });
  try {
    file.pragma("locking_mode = exclusive");
    readVersion(file);
  } catch (cause) {
    if (!isBusy(cause)) throw cause;
    if (!hasLog(target)) throw new Error(ALIASED, { cause });
  } finally {
    file.close();
  }
}
