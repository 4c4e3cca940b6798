import { type Expression, sql } from "kysely";
import type { FileStore, TenantFileStore } from "../../turn/file-store.ts";
import { findStores, openCorpus } from "../search/corpus.ts";
import { identifyModel, recognizeModel } from "../search/embedding-models.ts";
import {
  awaitingIngestion,
  awaitingVectors,
  claimEmbedding,
  claimIngestion,
} from "../search/jobs.ts";
import type { SqlDatabase } from "../sql/database.ts";
import type { Db } from "../sql/tables.ts";
import { TenantLimiter } from "../sql/tenant-limiter.ts";
import type { Transactions } from "../sql/transactions.ts";
import { attachFiles, createBatch, createStore } from "../vector-stores/attach-files.ts";
import * as storeFiles from "../vector-stores/store-files.ts";
import * as stores from "../vector-stores/stores.ts";
import { eraseBatch, tenantsToErase } from "./erasure.ts";
import type { FileAccess, FileStoreParts } from "./file-access.ts";
import { expireFiles } from "./file-retention.ts";
import * as files from "./files.ts";
import { beginUpload, dropDeadUploads } from "./uploads.ts";

/** Together these leave turns four of PostgreSQL's ten connections, and a short line for SQLite's writer. */
const MAX_WRITES = 3;
const MAX_SCANS = 3;
const MAX_SCANS_PER_TENANT = 2;

export function sqlFileStore(transactions: Transactions, database: SqlDatabase): FileStore {
  const parts: FileStoreParts = {
    transactions,
    database,
    writes: new TenantLimiter(1, MAX_WRITES),
    scans: new TenantLimiter(MAX_SCANS_PER_TENANT, MAX_SCANS),
  };

  async function firstTenant(after: string, waiting: (db: Db) => Expression<unknown>) {
    const { rows } = await transactions.query((db) =>
      sql<{ tenant: string }>`select tenant from ${waiting(db)} as waiting
        where tenant > ${after} order by tenant limit 1`.execute(db),
    );
    return rows[0]?.tenant;
  }

  return {
    forTenant: (tenant, memory) => tenantFileStore({ ...parts, tenant, memory }),
    enableVectors: () => database.search.enableVectors(),
    identifyModel: (name, probe) => identifyModel(parts, name, probe),
    recognizeModel: (name, probe) => recognizeModel(parts, name, probe),
    nextToIngest: (after) => firstTenant(after, (db) => awaitingIngestion(db).select("tenant")),
    nextToErase: (after) => firstTenant(after, (db) => tenantsToErase(db).select("tenant")),
    nextToEmbed: (after, model) =>
      firstTenant(after, (db) => awaitingVectors(db, model).select("tenant")),
    async countQueued() {
      const { count } = await transactions.query((db) =>
        db
          .selectFrom("store_files")
          .select(({ fn }) => fn.countAll().as("count"))
          .where("status", "=", sql.lit("in_progress"))
          .executeTakeFirstOrThrow(),
      );
      return Number(count);
    },
    dropDeadUploads: () => dropDeadUploads(parts),
    expire: (before) => expireFiles(parts, before),
  };
}

function tenantFileStore(access: FileAccess): TenantFileStore {
  const method =
    <Parameters extends unknown[], Result>(
      work: (access: FileAccess, ...rest: Parameters) => Result,
    ) =>
    (...parameters: Parameters) =>
      work(access, ...parameters);

  return {
    beginUpload: method(beginUpload),
    getFile: method(files.getFile),
    listFiles: method(files.listFiles),
    readPieces: method(files.readPieces),
    deleteFile: method(files.deleteFile),

    createStore: async (settings, attachments) =>
      stores.getStore(access, await createStore(access, settings, attachments)),
    getStore: method(stores.getStore),
    listStores: method(stores.listStores),
    updateStore: method(stores.updateStore),
    deleteStore: method(stores.deleteStore),

    async attachFile(storeId, attachment) {
      await attachFiles(access, storeId, [attachment]);
      return storeFiles.getStoreFile(access, storeId, attachment.fileId);
    },
    getStoreFile: method(storeFiles.getStoreFile),
    listStoreFiles: method(storeFiles.listStoreFiles),
    setAttributes: method(storeFiles.setAttributes),
    detachFile: method(storeFiles.detachFile),

    createBatch: async (storeId, attachments) =>
      storeFiles.getBatch(access, storeId, await createBatch(access, storeId, attachments)),
    getBatch: method(storeFiles.getBatch),
    cancelBatch: method(storeFiles.cancelBatch),

    claimIngestion: method(claimIngestion),
    claimEmbedding: method(claimEmbedding),
    findStores: method(findStores),
    openCorpus: method(openCorpus),
    eraseBatch: method(eraseBatch),
  };
}
