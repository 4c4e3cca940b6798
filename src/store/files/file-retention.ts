import { type SelectQueryBuilder, sql } from "kysely";
import type { FileStore } from "../../turn/file-store.ts";
import type { Db, Scope, Tables } from "../sql/tables.ts";
import { retireStores } from "../vector-stores/stores.ts";
import { type FileStoreParts, write } from "./file-access.ts";
import { retireFiles } from "./files.ts";

const BATCH_SIZE = 50;

interface Candidate {
  tenant: string;
  seq: number;
}

const unusedStores = (db: Db, before: number) =>
  db
    .selectFrom("vector_stores")
    .select(["tenant", "seq"])
    .where("last_active_at", "<", before)
    .where("state", "<>", "deleted");

/** A file is kept for as long as a vector store holds it. */
const unusedFiles = (db: Db, before: number) =>
  db
    .selectFrom("files")
    .select(["tenant", "seq"])
    .where("created_at", "<", before)
    .where("state", "=", "stored")
    .where(({ not, exists, selectFrom }) =>
      not(exists(selectFrom("store_files").select("file").whereRef("file", "=", "files.seq"))),
    );

type Unused = (db: Db, before: number) => SelectQueryBuilder<Tables, never, Candidate>;

/** Deletes one batch of old stores and one of old files, as a client's DELETE would. */
export async function expireFiles(
  parts: FileStoreParts,
  before: number,
): ReturnType<FileStore["expire"]> {
  const { transactions, database } = parts;

  async function expire(unused: Unused, retire: (scope: Scope, seqs: number[]) => Promise<void>) {
    // This may pass over very many old files that stores hold.
    const batch = unused(database.db, before).limit(BATCH_SIZE);
    const candidates = await database.search.scan(sql<Candidate>`select * from ${batch} as unused`);
    let count = 0;
    for (const tenant of new Set(candidates.map((each) => each.tenant))) {
      const own = candidates.filter((each) => each.tenant === tenant).map(({ seq }) => seq);
      count += await write({ ...parts, tenant, memory: undefined }, async (scope) => {
        // Since the rows were selected, a client may have used them.
        const old = await unused(scope.db, before)
          .where(database.search.isAmong("seq", own))
          .execute();
        await retire(
          scope,
          old.map(({ seq }) => seq),
        );
        return old.length;
      });
    }
    return count;
  }

  // A server that has never had a file or a store does without the thread for long reads.
  const isUsed = await transactions.query((db) =>
    db
      .selectFrom("files")
      .select("seq")
      .unionAll(db.selectFrom("vector_stores").select("seq"))
      .limit(1)
      .executeTakeFirst(),
  );
  if (!isUsed) return { files: 0, vector_stores: 0 };
  const vector_stores = await expire(unusedStores, retireStores);
  return { vector_stores, files: await expire(unusedFiles, retireFiles) };
}
