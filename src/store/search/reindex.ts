import { sql } from "kysely";
import type { SearchDialect } from "../sql/search-dialect.ts";
import type { Db } from "../sql/tables.ts";
import { indexTerms } from "./terms.ts";

interface ImportedChunk {
  seq: number;
  tenant: string;
  store_file: number;
  text: string;
}

/** Inserts the chunks of an import, and adds them to the full-text index, which no export holds. */
export async function importChunks(db: Db, search: SearchDialect, chunks: ImportedChunk[]) {
  const files = await db
    .selectFrom("store_files")
    .select(["seq", "store"])
    .where(
      "seq",
      "in",
      chunks.map(({ store_file }) => store_file),
    )
    .execute();
  const stores = new Map(files.map(({ seq, store }) => [seq, store]));
  // A chunk whose file is missing is refused by its foreign key.
  const indexed = chunks.map((chunk) => ({
    ...chunk,
    ...indexTerms(stores.get(chunk.store_file) ?? 0, chunk.text),
  }));

  await db
    .insertInto("chunks")
    .values(
      indexed.map(({ seq, tenant, store_file, words, text }) => ({
        seq,
        tenant,
        store_file,
        words,
        text,
      })),
    )
    .execute();
  await search.addTerms(
    db,
    indexed.map(({ seq, store_file, words, terms }) => ({ chunk: seq, store_file, words, terms })),
  );
}

/** Counts the chunks of every store's file anew. */
export async function recountChunks(db: Db): Promise<void> {
  await db
    .updateTable("store_files")
    .set(({ selectFrom }) => {
      const total = (value: string) =>
        selectFrom("chunks")
          .select(sql<number>`coalesce(sum(${sql.raw(value)}), 0)`.as("total"))
          .whereRef("store_file", "=", "store_files.seq");
      return {
        chunk_count: total("1"),
        word_count: total("words"),
        usage_bytes: total("octet_length(text)"),
      };
    })
    .execute();
}
