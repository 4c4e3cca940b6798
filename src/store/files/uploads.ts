import type { Updateable } from "kysely";
import { ApiError } from "../../protocol/errors.ts";
import { mintFileId } from "../../protocol/files.ts";
import { unixTime } from "../../protocol/response.ts";
import type { Upload } from "../../turn/file-store.ts";
import type { Scope, Tables } from "../sql/tables.ts";
import { chargeQuota, type FileAccess, type FileStoreParts, write } from "./file-access.ts";
import { retireFiles, toFileObject } from "./files.ts";

/** An upload whose process has given no sign of life for this long is erased. */
const LEASE_SECONDS = 30;
const RENEWAL_MS = 10_000;

const lease = () => ({ expires_at: unixTime() + LEASE_SECONDS });

export async function beginUpload(access: FileAccess): Promise<Upload> {
  const id = mintFileId();
  const blank = { id, state: "uploading", bytes: 0, purpose: "user_data", filename: '""' } as const;
  const { seq } = await write(access, ({ db, tenant }) =>
    db
      .insertInto("files")
      .values({ ...blank, ...lease(), tenant, created_at: unixTime() })
      .onConflict((conflict) => conflict.column("id").doUpdateSet(lease()))
      .returning("seq")
      .executeTakeFirstOrThrow(),
  );

  async function update({ db }: Scope, changes: Updateable<Tables["files"]>): Promise<void> {
    const row = await db
      .updateTable("files")
      .set(changes)
      .where((row) => row.and({ seq, state: "uploading" }))
      .returning("seq")
      .executeTakeFirst();
    if (row) return;
    const message = `The upload lost the database for ${LEASE_SECONDS} s, and was dropped. Send it again.`;
    throw new ApiError("storageFailed", message);
  }

  const has = (expected: { bytes: number } | { state: "stored" }) => ({
    isApplied: async ({ db }: Scope) =>
      Boolean(
        await db
          .selectFrom("files")
          .select("seq")
          .where((row) => row.and({ seq, ...expected }))
          .executeTakeFirst(),
      ),
  });

  // If a renewal fails, the upload's next write finds out whether that mattered.
  const renew = () => write(access, (scope) => update(scope, lease())).catch(() => {});
  const renewals = setInterval(renew, RENEWAL_MS).unref();
  let bytes = 0;

  return {
    async append(data, quota) {
      const start = bytes;
      bytes += data.length;
      const apply = async (scope: Scope) => {
        const { db, tenant } = scope;
        await update(scope, { bytes, ...lease() });
        await chargeQuota(scope, data.length, quota);
        await db.insertInto("file_pieces").values({ tenant, file: seq, start, data }).execute();
      };
      await write(access, apply, has({ bytes }));
    },

    async finish({ filename, purpose, lifetimeSeconds }) {
      clearInterval(renewals);
      const created_at = unixTime();
      const expires_at = lifetimeSeconds ? created_at + lifetimeSeconds : null;
      const row = { created_at, expires_at, purpose, filename: JSON.stringify(filename) };
      const state = "stored";
      await write(access, (scope) => update(scope, { ...row, state }), has({ state }));
      return toFileObject({ ...row, id, bytes });
    },

    async abort() {
      clearInterval(renewals);
      // If the database is down, the lease runs out instead.
      await write(access, (scope) => retireFiles(scope, [seq])).catch(() => {});
    },
  };
}

/** A database without replicas has one server, so no upload that it finds at its start is alive. */
export async function dropDeadUploads({ transactions, database }: FileStoreParts): Promise<void> {
  if (database.locksRows) return;
  const isDead = (db: Scope["db"]) =>
    db.selectFrom("files").where("expires_at", ">", 0).where("state", "=", "uploading");
  // Looking first spares most starts a write, and with it the writer's thread.
  if (!(await transactions.query((db) => isDead(db).select("seq").limit(1).executeTakeFirst())))
    return;
  await transactions.write({
    tenant: "",
    apply: ({ db }) =>
      db
        .updateTable("files")
        .set({ expires_at: 0 })
        .where("seq", "in", isDead(db).select("seq"))
        .execute(),
  });
}
