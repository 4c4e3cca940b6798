import { sql } from "kysely";
import { messageOf } from "../../../protocol/errors.ts";
import { bytesOfVector, type SearchDialect } from "../search-dialect.ts";
import type { Db } from "../tables.ts";
import type { SqliteConnection } from "./connection.ts";
import type { ReaderPool } from "./reader-pool.ts";

/** How many pages of the index one step of a merge writes. */
const MERGED_PAGES = { afterAdding: 64, beforeDropping: 16 };

export async function createTermIndex(db: Db): Promise<void> {
  await sql`create virtual table chunk_terms using fts5(terms,
    content = '', contentless_delete = 1, detail = none, tokenize = ascii)`.execute(db);
  // FTS5's own merges hold the writer for up to half a second, so they are asked for in small steps.
  await sql`insert into chunk_terms (chunk_terms, rank)
    values ('automerge', 0), ('deletemerge', 25)`.execute(db);
  // A search reads these columns of every chunk that matches, and the table's own rows are a page each.
  await sql`create index chunks_words on chunks (seq, store_file, words)`.execute(db);
}

/** Searches with FTS5 and sqlite-vec. Without `readers`, it does so on the calling thread. */
export function sqliteSearch(
  db: Db,
  connection: SqliteConnection,
  readers: ReaderPool | undefined,
): SearchDialect {
  let extension: string | undefined;

  return {
    async scan(statement) {
      if (!readers) return (await statement.execute(db)).rows;
      const { sql, parameters } = statement.compile(db);
      return readers.run({ sql, parameters, extension });
    },
    isAmong: (column, values) =>
      sql`${sql.ref(column)} in (select value from json_each(${JSON.stringify(values)}))`,
    table: (name) => sql.id(name),

    async addTerms(transaction, chunks) {
      // The driver binds every number as a float, which FTS5 does not take for a rowid.
      const values = chunks.map(({ chunk, terms }) => ({
        rowid: sql<number>`cast(${chunk} as integer)`,
        terms,
      }));
      await transaction.insertInto("chunk_terms").values(values).execute();
      await merge(transaction, MERGED_PAGES.afterAdding);
    },
    async mergeTerms(transaction) {
      const before = await totalChanges(transaction);
      await merge(transaction, MERGED_PAGES.beforeDropping);
      // FTS5's manual gives this as the way to tell whether a merge had work to do.
      return (await totalChanges(transaction)) - before > 1;
    },
    async dropTerms(transaction, chunks) {
      await transaction.deleteFrom("chunk_terms").where(this.isAmong("rowid", chunks)).execute();
    },
    // Without the unary plus, SQLite would look up each match once for every file that is searched.
    postings: (lookups) => sql`
      select lookup.value ->> 1 as term, lookup.value ->> 2 as frequency,
        chunks.seq as chunk, +store_file as store_file, words
      from json_each(${JSON.stringify(lookups)}) as lookup
      cross join chunk_terms on chunk_terms match lookup.value ->> 0
      cross join chunks indexed by chunks_words on chunks.seq = chunk_terms.rowid`,

    async enableVectors() {
      try {
        const path = (await import("sqlite-vec")).getLoadablePath();
        connection.file.loadExtension(path);
        extension = path;
      } catch (cause) {
        throw new Error(`sqlite-vec cannot be loaded: ${messageOf(cause)}`, { cause });
      }
    },
    encodeVector: bytesOfVector,
    similarityTo: (vector) => sql`1 - vec_distance_cosine(embedding, ${bytesOfVector(vector)})`,
  };
}

function merge(db: Db, pages: number) {
  return sql`insert into chunk_terms (chunk_terms, rank) values ('merge', ${sql.lit(pages)})`.execute(
    db,
  );
}

async function totalChanges(db: Db): Promise<number> {
  const { rows } = await sql<{ count: number }>`select total_changes() as count`.execute(db);
  return rows[0]?.count ?? 0;
}
