import type { Scope } from "./tables.ts";

/** A claim whose commit went unanswered reads as another's, so a call is left out, never repeated. */
export async function claimApproval({ db, tenant }: Scope, id: string): Promise<boolean> {
  const claimed = await db
    .insertInto("approvals")
    .values({ tenant, id })
    .onConflict((conflict) => conflict.doNothing())
    .returning("seq")
    .executeTakeFirst();
  return claimed !== undefined;
}
