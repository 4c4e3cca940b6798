import { type ExpressionBuilder, sql } from "kysely";
import { ApiError } from "../../protocol/errors.ts";
import { unixTime } from "../../protocol/response.ts";
import type { MemoryAccount } from "../../turn/memory.ts";
import type { SqlDatabase } from "../sql/database.ts";
import type { Db, Scope, Tables } from "../sql/tables.ts";
import type { TenantLimiter } from "../sql/tenant-limiter.ts";
import type { Transactions } from "../sql/transactions.ts";

/** What the file stores of all tenants share. */
export interface FileStoreParts {
  transactions: Transactions;
  database: SqlDatabase;
  writes: TenantLimiter;
  scans: TenantLimiter;
}

/** One tenant's way to the database, for one request or job. */
export interface FileAccess extends FileStoreParts {
  tenant: string;
  memory: MemoryAccount | undefined;
}

export function query<Result>(
  { transactions, tenant }: Pick<FileAccess, "transactions" | "tenant">,
  work: (scope: Scope) => Promise<Result>,
): Promise<Result> {
  return transactions.query((db) => work(transactions.scope(db, tenant)));
}

/**
 * Runs a transaction that has its tenant's files to itself, on all replicas. It waits for its turn
 * without a connection. After a commit that went unanswered `apply` runs again, so it has to be safe
 * to repeat, unless `isApplied` tells that it took effect.
 */
export function write<Result>(
  { transactions, writes, tenant }: FileAccess,
  apply: (scope: Scope) => Promise<Result>,
  { isApplied, kind = "write" }: WriteOptions = {},
): Promise<Result> {
  const locked = async (scope: Scope) => {
    if (scope.database.locksRows) await addUsage(scope, 0).execute();
    return apply(scope);
  };
  return writes.run(tenant, () => transactions[kind]({ tenant, apply: locked, isApplied }));
}

interface WriteOptions {
  isApplied?(scope: Scope): Promise<boolean>;
  /** An `erase` also removes the copies that the database keeps of deleted rows. */
  kind?: "write" | "erase";
}

function addUsage({ db, tenant }: Scope, bytes: number) {
  return db
    .insertInto("file_usage")
    .values({ tenant, bytes })
    .onConflict((conflict) =>
      conflict.column("tenant").doUpdateSet((row) => ({
        bytes: row("file_usage.bytes", "+", bytes),
      })),
    );
}

/** Counts bytes against the tenant's quota, and fails the transaction if they do not fit. */
export async function chargeQuota(scope: Scope, bytes: number, quota: number): Promise<void> {
  const used = await addUsage(scope, bytes).returning("bytes").executeTakeFirstOrThrow();
  if (quota === 0 || used.bytes <= quota) return;
  throw new ApiError(
    "storageQuota",
    `Your tenant may store ${quota} bytes in files and vector stores, and this file does not fit. ` +
      "Delete some, or raise tenant_limits.file_storage_bytes.",
    { param: "file" },
  );
}

export async function refundQuota(scope: Scope, bytes: number): Promise<void> {
  if (bytes > 0) await addUsage(scope, -bytes).execute();
}

/** Counts every tenant's bytes anew, after an import. */
export async function recountUsage(db: Db): Promise<void> {
  const files = db.selectFrom("files").select(["tenant", "bytes"]).where("state", "<>", "deleted");
  const indexes = db.selectFrom("store_files").select(["tenant", "usage_bytes as bytes"]);
  const totals = ({ selectFrom }: ExpressionBuilder<Tables, "file_usage">) =>
    selectFrom(files.unionAll(indexes).as("parts"))
      .select(({ fn }) => ["parts.tenant", fn.sum("parts.bytes").as("bytes")])
      .groupBy("parts.tenant");

  await db.deleteFrom("file_usage").execute();
  await db.insertInto("file_usage").columns(["tenant", "bytes"]).expression(totals).execute();
}

/** The condition that a row is neither deleted nor expired. */
export function isLive(table: "files" | "vector_stores" | "store_files", now = unixTime()) {
  const expiry = sql.raw(`${table}.expires_at`);
  return sql<boolean>`(${expiry} is null or ${expiry} > ${now})`;
}
