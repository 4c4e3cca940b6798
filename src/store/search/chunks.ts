import { sql } from "kysely";
import { chargeQuota, refundQuota } from "../files/file-access.ts";
import type { SearchDialect } from "../sql/search-dialect.ts";
import type { Scope } from "../sql/tables.ts";

export interface NewChunk {
  text: string;
  words: number;
  terms: string;
}

/** Other writers wait for a transaction, so each erases only this many chunks. */
const ERASED_CHUNKS = 64;

interface Totals {
  count: number;
  words: number;
  bytes: number;
}

export async function insertChunks(
  scope: Scope,
  search: SearchDialect,
  { store_file, quota }: { store_file: number; quota: number },
  chunks: NewChunk[],
): Promise<void> {
  const { db, tenant } = scope;
  const totals = totalsOf(
    chunks.map(({ text, words }) => ({ words, bytes: Buffer.byteLength(text) })),
  );
  await chargeQuota(scope, totals.bytes, quota);
  await addToTotals(scope, store_file, totals, 1);

  const inserted = await db
    .insertInto("chunks")
    .values(chunks.map(({ text, words }) => ({ tenant, store_file, words, text })))
    .returning("seq")
    .execute();
  // Rows are numbered in the order given, but may be returned in any.
  const seqs = inserted.map(({ seq }) => seq).sort((one, other) => one - other);
  await search.addTerms(
    db,
    chunks.map(({ words, terms }, at) => ({ chunk: seqs[at] ?? 0, store_file, words, terms })),
  );
}

/** Erases some chunks of these files, with their terms and vectors. Returns whether more may be left. */
export async function eraseChunks(
  scope: Scope,
  search: SearchDialect,
  storeFiles: number[],
): Promise<boolean> {
  const { db } = scope;
  const chunks = await db
    .selectFrom("chunks")
    .select(["seq", "store_file", "words", sql<number>`octet_length(text)`.as("bytes")])
    .where("store_file", "in", storeFiles)
    .orderBy("store_file")
    .limit(ERASED_CHUNKS)
    .execute();
  if (chunks.length === 0) return false;
  if (await search.mergeTerms?.(db)) return true;

  const seqs = chunks.map(({ seq }) => seq);
  await search.dropTerms(db, seqs);
  await db.deleteFrom("chunk_vectors").where("chunk", "in", seqs).execute();
  await db.deleteFrom("chunks").where("seq", "in", seqs).execute();
  for (const file of new Set(chunks.map(({ store_file }) => store_file))) {
    await addToTotals(scope, file, totalsOf(chunks.filter((each) => each.store_file === file)), -1);
  }
  await refundQuota(scope, totalsOf(chunks).bytes);
  return chunks.length === ERASED_CHUNKS;
}

function totalsOf(chunks: Omit<Totals, "count">[]): Totals {
  const sum = (field: "words" | "bytes") => chunks.reduce((total, each) => total + each[field], 0);
  return { count: chunks.length, words: sum("words"), bytes: sum("bytes") };
}

async function addToTotals({ db }: Scope, storeFile: number, totals: Totals, sign: 1 | -1) {
  await db
    .updateTable("store_files")
    .set((row) => ({
      chunk_count: row("chunk_count", "+", sign * totals.count),
      word_count: row("word_count", "+", sign * totals.words),
      usage_bytes: row("usage_bytes", "+", sign * totals.bytes),
    }))
    .where("seq", "=", storeFile)
    .execute();
}
