import type { FileStore } from "../../turn/file-store.ts";
import type { Db, Scope } from "../sql/tables.ts";
import { retireStores } from "../vector-stores/stores.ts";
import { type FileStoreParts, write } from "./file-access.ts";
import { retireFiles } from "./files.ts";

const BATCH_SIZE = 50;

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

/** Deletes one batch of old stores and one of old files, as a client's DELETE would. */
export async function expireFiles(
  parts: FileStoreParts,
  before: number,
): ReturnType<FileStore["expire"]> {
  async function expire(
    find: (db: Db, seqs?: number[]) => Promise<{ tenant: string; seq: number }[]>,
    retire: (scope: Scope, seqs: number[]) => Promise<void>,
  ): Promise<number> {
    const candidates = await parts.transactions.query(find);
    let count = 0;
    for (const tenant of new Set(candidates.map((each) => each.tenant))) {
      const own = candidates.filter((each) => each.tenant === tenant).map(({ seq }) => seq);
      count += await write({ ...parts, tenant, memory: undefined }, async (scope) => {
        // Since the rows were selected, a client may have used them.
        const old = (await find(scope.db, own)).map(({ seq }) => seq);
        await retire(scope, old);
        return old.length;
      });
    }
    return count;
  }

  const vector_stores = await expire((db, seqs) => {
    const unused = unusedStores(db, before);
    return (seqs ? unused.where("seq", "in", seqs) : unused.limit(BATCH_SIZE)).execute();
  }, retireStores);
  const files = await expire((db, seqs) => {
    const unused = unusedFiles(db, before);
    return (seqs ? unused.where("seq", "in", seqs) : unused.limit(BATCH_SIZE)).execute();
  }, retireFiles);
  return { files, vector_stores };
}
