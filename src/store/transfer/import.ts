import { createReadStream } from "node:fs";
import { sql } from "kysely";
import { messageOf } from "../../protocol/errors.ts";
import { recountUsage } from "../files/file-access.ts";
import { IN_MEMORY } from "../location.ts";
import { describeLocation, openDatabase } from "../open.ts";
import { importChunks, recountChunks } from "../search/reindex.ts";
import { advanceSequences, BATCH_BYTES, BATCH_ROWS, hasData } from "../sql/bulk.ts";
import { CommitInDoubt, type SqlDatabase } from "../sql/database.ts";
import type { Db } from "../sql/tables.ts";
import { type RowCounts, zeroCounts } from "./format.ts";
import { describeCounts, TransferProgress } from "./progress.ts";
import { type NumberedRow, readHeader, readRows } from "./read-export.ts";
import { type NumberedLine, readLines } from "./read-lines.ts";

/** Runs `callsign import` in one transaction, so that a refused file leaves no rows behind. */
export async function importCommand(db: string, file: string): Promise<void> {
  const source = file === "-" ? "standard input" : file;
  const lines = readLines(file === "-" ? process.stdin : createReadStream(file));
  const progress = new TransferProgress("Importing");
  let database: SqlDatabase | undefined;

  try {
    // Read the header first, so that a wrong file does not even create a database.
    progress.total = (await readHeader(lines)).rows;
    database = await openDatabase(db, "import");
    const counts = await importLines(database, lines, progress).finally(() => progress.clear());

    const target = db === IN_MEMORY ? "memory, and discarded them" : describeLocation(db);
    process.stderr.write(`Imported ${describeCounts(counts)} into ${target}.\n`);
  } catch (cause) {
    const outcome =
      cause instanceof CommitInDoubt
        ? "Either all of it was imported or none. Run the import again to find out."
        : "Nothing was imported.";
    throw new Error(`Cannot import ${source}: ${messageOf(cause)}\n${outcome}`, { cause });
  } finally {
    await lines.return(undefined);
    await database?.close();
  }
}

function importLines(
  database: SqlDatabase,
  lines: AsyncIterable<NumberedLine>,
  progress: TransferProgress,
): Promise<RowCounts> {
  return database.db.transaction().execute(async (db) => {
    await database.excludeWriters?.(db);
    // A server that has only probed its embedding model has stored nothing of a user's.
    await db.deleteFrom("embedding_models").execute();
    if (await hasData(db)) {
      throw new Error(
        "the database already holds responses, conversations or files. Choose an empty one with --db.",
      );
    }
    await db.deleteFrom("secrets").execute();

    const counts = zeroCounts();
    for await (const batch of inBatches(readRows(lines, counts))) {
      await insertBatch(db, database, batch);
      progress.add(batch.length);
    }
    await advanceSequences(database, db);
    await recountChunks(db);
    await recountUsage(db);
    return counts;
  });
}

type ImportBatch = [NumberedRow, ...NumberedRow[]];

/** Groups consecutive rows of one table. */
async function* inBatches(rows: AsyncIterable<NumberedRow>): AsyncGenerator<ImportBatch> {
  let batch: ImportBatch | undefined;
  let size = 0;

  for await (const next of rows) {
    if (
      batch?.[0].row.table === next.row.table &&
      batch.length < BATCH_ROWS &&
      size < BATCH_BYTES
    ) {
      batch.push(next);
    } else {
      if (batch) yield batch;
      batch = [next];
      size = 0;
    }
    size += next.line.text.length;
  }
  if (batch) yield batch;
}

async function insertBatch(db: Db, { search }: SqlDatabase, batch: ImportBatch): Promise<void> {
  const [{ line, row }] = batch;
  try {
    const chunks = batch.flatMap(({ row }) => (row.table === "chunks" ? [row] : []));
    if (chunks.length > 0) return await importChunks(db, search, chunks);

    const values = batch.map(({ row: { table: _, ...columns } }) =>
      "embedding" in columns
        ? { ...columns, embedding: sql.val(search.encodeVector(columns.embedding)) }
        : columns,
    );
    await db.insertInto(row.table).values(values).execute();
  } catch (cause) {
    const last = batch.at(-1)?.line.number;
    const place = last === line.number ? `line ${last}` : `lines ${line.number} to ${last}`;
    throw new Error(`${place}: the database refused a row: ${messageOf(cause)}.`, { cause });
  }
}
