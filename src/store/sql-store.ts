import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import { SEAL_KEY_BYTES } from "../turn/history/seal.ts";
import type { Store, TenantStore } from "../turn/store.ts";
import { runStores } from "./background/run-stores.ts";
import { sqlFileStore } from "./files/file-store.ts";
import { Histories } from "./histories/histories.ts";
import { sqlInspector } from "./inspect/sql-inspector.ts";
import { expireBatch } from "./retention.ts";
import type { SqlDatabase } from "./sql/database.ts";
import type { Db } from "./sql/tables.ts";
import { Transactions } from "./sql/transactions.ts";
import { tenantStore, withAccount } from "./tenant-store.ts";
import { pruneTraces } from "./traces.ts";

/** The cache is bounded because, when clients bring their own keys, every key is a tenant. */
const MAX_CACHED_TENANTS = 1000;

const MAX_KNOWN_OWNERS = 10_000;

/** Implements `Store` over SQLite or PostgreSQL. Each change is one transaction. */
export async function sqlStore(database: SqlDatabase): Promise<Store> {
  const { db, locks } = database;
  const transactions = new Transactions(database);
  const runs = runStores(transactions, database);
  const sealKey = await loadSealKey(db).catch(async (error) => {
    await database.close();
    throw error;
  });

  const histories = new Histories();
  const owners = new LRUCache<string, string>({ max: MAX_KNOWN_OWNERS });
  const parts = { transactions, locks, runs, histories, owners };
  const tenantStores = new LRUCache<string, TenantStore>({
    max: MAX_CACHED_TENANTS,
    memoMethod: (tenant) => tenantStore(parts, tenant),
  });
  return {
    sealKey,
    files: sqlFileStore(transactions, database),
    forTenant: (tenant, memory) => withAccount(tenantStores.memo(tenant), memory),
    inspect: (tenant, memory) => sqlInspector(transactions, tenant, memory),
    ping: () => transactions.availability.ping(),
    cacheHistories: (room) => histories.cache.useRoom(room),
    cachedBytes: () => histories.cache.bytes,
    watch: (listener) => transactions.watch(listener),
    expire: (before) => expireBatch(parts, before),
    pruneTraces: (before, maxBytes) => pruneTraces(transactions, before, maxBytes),
    ...runs.shared,
    close() {
      histories.cache.clear();
      return database.close();
    },
  };
}

const SEAL_KEY_NAME = "seal_key";

/** Loads the key that seals items, and creates it on first use. If processes race, one key wins. */
async function loadSealKey(db: Db): Promise<Buffer> {
  const select = db.selectFrom("secrets").select("value").where("name", "=", SEAL_KEY_NAME);

  if (!(await select.executeTakeFirst())) {
    await db
      .insertInto("secrets")
      .values({ name: SEAL_KEY_NAME, value: randomBytes(SEAL_KEY_BYTES).toString("hex") })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  return Buffer.from((await select.executeTakeFirstOrThrow()).value, "hex");
}
