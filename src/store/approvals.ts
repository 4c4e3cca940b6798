import type { Scope } from "./sql/tables.ts";

/**
 * Marks an approval as used, and returns false if it already was. A retry after an unanswered
 * commit also returns false, so the approved call may be skipped but never runs twice.
 */
export async function claimApproval({ db, tenant }: Scope, id: string): Promise<boolean> {
  const claimed = await db
    .insertInto("approvals")
    .values({ tenant, id })
    .onConflict((conflict) => conflict.doNothing())
    .returning("seq")
    .executeTakeFirst();
  return claimed !== undefined;
}
