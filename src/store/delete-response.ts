import { notFound } from "../protocol/errors.ts";
import { eraseConversationIfUnused } from "./conversations.ts";
import { releaseItems } from "./items.ts";
import { selectResponse } from "./responses.ts";
import type { Scope } from "./tables.ts";

const EMPTIED = { deleted: 1, model: null, report: null, input_digest: null, body: "{}" } as const;

export async function deleteResponse(scope: Scope, id: string): Promise<void> {
  const { db } = scope;
  const row = await selectResponse(scope, id).executeTakeFirst();
  if (!row) throw notFound("Response", id);

  // The run goes first: that waits for a write in flight, and keeps out all later ones.
  await db.deleteFrom("runs").where("response", "=", row.seq).execute();
  await db.deleteFrom("journal").where("response", "=", row.seq).execute();
  await db.updateTable("responses").set(EMPTIED).where("seq", "=", row.seq).execute();
  await db.deleteFrom("traces").where("id", "=", id).execute();

  let next: number | null = row.seq;
  while (next !== null) next = await eraseIfUnused(scope, next);
}

/** Erases a deleted response that has no children. Returns what it built on, which may now be unused. */
async function eraseIfUnused(scope: Scope, seq: number): Promise<number | null> {
  const { db } = scope;
  const builtOn = (link: "parent" | "base") =>
    db.selectFrom("responses").select("seq").where(link, "=", seq).limit(1);

  const unused = await db
    .selectFrom("responses")
    .select(["parent", "base", "conversation", builtOn("base").as("sharer")])
    .where((row) => row.and({ seq, deleted: 1 }))
    .where(({ not, exists }) => not(exists(builtOn("parent"))))
    .executeTakeFirst();
  if (!unused) return null;

  if (unused.sharer !== null) {
    // Its input is also another response's. Its output is nobody's.
    await db
      .deleteFrom("items")
      .where((row) => row.and({ response: seq, role: "output" }))
      .execute();
    return null;
  }

  await releaseItems(scope, "response", seq);
  await db.deleteFrom("responses").where("seq", "=", seq).execute();
  if (unused.conversation !== null) await eraseConversationIfUnused(scope, unused.conversation);
  return unused.parent ?? unused.base;
}
