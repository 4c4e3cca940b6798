import { diceFor } from "./dice.ts";
import { listItems } from "./look-up.ts";
import { Session } from "./session.ts";
import { eventually, inParallel, persistently } from "./waiting.ts";

const POLL_MS = 200;

/** Every run has to end by itself, and every conversation to take a turn that answers its calls. */
export async function auditLocks(world) {
  const { database, ledger, plan } = world;

  async function expectNone(problem, list) {
    if (await eventually(async () => (await list()).length === 0, POLL_MS)) return;
    ledger.violated("left", problem, await list());
  }
  const liveLeases = async () => (await database.leases()).filter(({ live }) => live);
  const replaceableLeases = async () =>
    (await database.leases()).filter(({ conversation }) => !ledger.gone.has(conversation));

  await expectNone("runs never ended", () => database.rows("select id from runs"));
  await expectNone("leases never ran out", liveLeases);
  await inParallel(ledger.keptConversations, plan.agents, ([id]) => resume(world, id));

  // Each turn has replaced the row of a holder that was killed, and then removed its own.
  await expectNone("runs never ended", () => database.rows("select id from runs"));
  await expectNone("leases were not released", replaceableLeases);
}

async function resume(world, conversation) {
  const { ledger, plan } = world;
  const dice = diceFor(plan.seed, "resume", ledger.turns.length);

  const outcome = await persistently(async () => {
    const items = await listItems(world, `conversations/${conversation}/items`);
    if (!items) return "gone";

    const session = new Session(world, dice, { style: "conversation", conversation, items });
    return session.advance({ calm: true });
  });

  if (outcome === "gone") ledger.violated("lost", "a conversation is gone", conversation);
  else if (outcome !== "completed") {
    ledger.violated("left", "a conversation takes no turn", { conversation, outcome });
  }
}
