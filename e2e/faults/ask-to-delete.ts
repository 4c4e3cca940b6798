import { ask } from "./ask.ts";

/** Whether the deletion was acknowledged. If not, the client cannot know whether it took effect. */
export async function askToDelete({ router, ledger }, kind, path) {
  const life = await router.serving();
  const reply = await ask(life, path, undefined, { method: "DELETE" });
  const isAcknowledged = reply.status === 200;

  ledger.deletions.push({ kind, path, isAcknowledged });
  ledger.count(isAcknowledged ? `${kind} deleted` : "deletions not acknowledged");

  // An item's deletion needs the lease, which a killed holder keeps for a while.
  const isLocked = kind === "items" && reply.text.includes("conversation_locked");
  const isExcused = reply.isCut ? life.wasKilled : reply.status === 503 || isLocked;
  if (!isAcknowledged && !isExcused) ledger.violated("reply", "a deletion failed", { path, reply });
  return isAcknowledged;
}
