import { closeSync, openSync, readSync, statSync } from "node:fs";
import { messageOf } from "../../protocol/errors.ts";
import { unixTime } from "../../protocol/response.ts";
import { parseLocation } from "../location.ts";
import { describeLocation, openDatabase } from "../open.ts";
import { countRows, readBatches } from "../sql/bulk.ts";
import type { Db } from "../sql/tables.ts";
import { inSnapshot } from "../sql/transactions.ts";
import { exportedRows } from "./exported-rows.ts";
import {
  headerLine,
  type RowCounts,
  rowLine,
  TABLES,
  totalOf,
  trailerLine,
  zeroCounts,
} from "./format.ts";
import { describeCounts, TransferProgress } from "./progress.ts";
import { writeOutput } from "./write-output.ts";

const SQLITE_HEADER = "SQLite format 3\0";

/** These files lie beside a database. They may hold its latest commits, or its server's lock. */
const SIDE_FILE = /-(wal|shm|journal|lock)$/;

/** Runs `callsign export`. It reads one snapshot, so servers can keep writing meanwhile. */
export async function exportCommand(db: string, file: string): Promise<void> {
  const target = file === "-" ? "standard output" : file;
  const database = await openDatabase(db, "export");
  const progress = new TransferProgress("Exporting");

  try {
    if (isPartOf(db, file)) throw new Error("it is the database itself. Name another file.");
    if (isDatabase(file)) throw new Error("it is a database. Name the one to export with --db.");
    if (isDatabase(file.replace(SIDE_FILE, ""))) {
      throw new Error("it is part of a database. Name another file.");
    }
    const counts = await inSnapshot(database.db, async (snapshot) => {
      const [counts, conditions] = [zeroCounts(), exportedRows(unixTime())];
      for (const table of TABLES)
        counts[table] = await countRows(snapshot, table, conditions[table]);
      progress.total = totalOf(counts);
      await writeOutput(file, exportText(snapshot, conditions, counts, progress));
      return counts;
    }).finally(() => progress.clear());

    process.stderr.write(
      `Exported ${describeCounts(counts)} from ${describeLocation(db)} to ${target}.\n`,
    );
  } catch (cause) {
    throw new Error(`Cannot export to ${target}: ${messageOf(cause)}`, { cause });
  } finally {
    await database.close();
  }
}

async function* exportText(
  db: Db,
  conditions: ReturnType<typeof exportedRows>,
  counts: RowCounts,
  progress: TransferProgress,
): AsyncGenerator<string> {
  yield headerLine(counts);
  for (const table of TABLES) {
    const batches =
      table === "secrets"
        ? [await db.selectFrom(table).selectAll().execute()]
        : readBatches(db, table, conditions[table]);

    for await (const rows of batches) {
      yield rows.map((row) => rowLine(table, row)).join("");
      progress.add(rows.length);
    }
  }
  yield trailerLine(counts);
}

function isPartOf(db: string, file: string): boolean {
  const location = parseLocation(db);
  const target = statSync(file, { throwIfNoEntry: false });
  if (location.kind !== "sqlite" || !target) return false;

  return ["", "-wal", "-shm", "-lock"].some((suffix) => {
    const part = statSync(location.path + suffix, { throwIfNoEntry: false });
    return part?.dev === target.dev && part.ino === target.ino;
  });
}

function isDatabase(file: string): boolean {
  if (file === "-" || !statSync(file, { throwIfNoEntry: false })?.isFile()) return false;

  const [start, descriptor] = [Buffer.alloc(SQLITE_HEADER.length), openSync(file, "r")];
  try {
    readSync(descriptor, start);
  } finally {
    closeSync(descriptor);
  }
  return start.toString() === SQLITE_HEADER;
}
