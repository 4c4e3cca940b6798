import { sql } from "kysely";
import { messageOf } from "../../../protocol/errors.ts";
import type { SearchDialect } from "../search-dialect.ts";
import type { Db } from "../tables.ts";
import { inSnapshot } from "../transactions.ts";
import { ADVISORY_LOCK_KEY, SCHEMA } from "./schema.ts";

/** Searches with a GIN index of `tsvector`s, and with pgvector. */
export function postgresSearch(db: Db): SearchDialect {
  const table = (name: string) => sql.id(SCHEMA, name);
  /** The schema that pgvector is installed in, which need not be on the search path. */
  let extensionSchema = "public";

  return {
    scan: (statement) =>
      inSnapshot(db, async (snapshot) => {
        // Statistics lag behind an ingestion. A scan of the table would unpack every chunk's terms
        // once for each token that is looked up.
        await sql`set local enable_seqscan = off`.execute(snapshot);
        return (await statement.execute(snapshot)).rows;
      }),
    isAmong: (column, values) => sql`${sql.ref(column)} = any(${`{${values.join()}}`}::bigint[])`,
    table,

    async addTerms(transaction, chunks) {
      await transaction.insertInto("chunk_terms").values(chunks).execute();
    },
    async dropTerms(transaction, chunks) {
      await transaction.deleteFrom("chunk_terms").where(this.isAmong("chunk", chunks)).execute();
    },
    postings: (lookups) => sql`
      select (lookup ->> 1)::int as term, (lookup ->> 2)::float8 as frequency, matches.*
      from jsonb_array_elements(${JSON.stringify(lookups)}::jsonb) as lookup,
      lateral (
        select chunk, store_file, words from ${table("chunk_terms")}
        where terms @@ (lookup ->> 0)::tsquery offset 0
      ) as matches`,

    async enableVectors() {
      extensionSchema = await installPgvector(db).catch((cause) => {
        const advice = "Install it, and have a superuser run CREATE EXTENSION vector";
        throw new Error(`pgvector cannot be used: ${messageOf(cause)}. ${advice}`, { cause });
      });
    },
    // The column is a `real[]`, so that the schema and exports are the same with or without pgvector.
    encodeVector: (vector) => Array.from(vector),
    similarityTo(vector) {
      const type = sql.id(extensionSchema, "vector");
      const product = sql.id(extensionSchema, "inner_product");
      return sql`${product}(embedding::${type}, ${`[${vector.join()}]`}::${type})`;
    },
  };
}

/** Creates the extension unless the database has it, and returns its schema. */
function installPgvector(db: Db): Promise<string> {
  return db.transaction().execute(async (transaction) => {
    await sql`select pg_advisory_xact_lock(${ADVISORY_LOCK_KEY})`.execute(transaction);
    await sql`create extension if not exists vector`.execute(transaction);
    const { rows } = await sql<{ name: string }>`
      select nspname as name from pg_extension join pg_namespace on pg_namespace.oid = extnamespace
      where extname = 'vector'`.execute(transaction);
    return rows[0]?.name ?? "public";
  });
}
