import { expect, it } from "vitest";
import {
  chainIds,
  commit,
  conversationIds,
  converse,
  entries,
  foundIds,
  LONG_AGO,
  numbered,
} from "../turns.ts";

const CUTOFF = LONG_AGO + 100;
const NOTHING = { responses: 0, conversations: 0 };

export function expiryContract(open) {
  async function openTeam() {
    const store = await open();
    return { store, team: store.forTenant("team") };
  }

  it("deletes what is older than the cutoff, for every tenant, and nothing else", async () => {
    const { store, team } = await openTeam();
    const other = store.forTenant("other");
    await commit(team, { created_at: CUTOFF - 1, input: ["old"] });
    await commit(team, { created_at: CUTOFF, input: ["new"] });
    await commit(other, { created_at: LONG_AGO, input: ["old"] });
    await converse(other, ["seed"]);

    expect(await store.expire(CUTOFF)).toEqual({ responses: 2, conversations: 1 });
    expect(await store.expire(CUTOFF)).toEqual(NOTHING);
    expect(await foundIds(team, ["old", "new"])).toEqual(["new"]);
    expect(await foundIds(other, ["old", "seed"])).toEqual([]);
  });

  it("leaves a live chain the context of its expired ancestors", async () => {
    const { store, team } = await openTeam();
    const root = await commit(team, { created_at: LONG_AGO, input: ["q1"] });
    const leaf = await commit(team, { previous_response_id: root, input: ["q2"] });

    expect(await store.expire(CUTOFF)).toEqual({ ...NOTHING, responses: 1 });
    expect(await store.expire(CUTOFF)).toEqual(NOTHING);
    expect(await team.loadChain(root)).toBeUndefined();
    expect(await chainIds(team, leaf)).toEqual(["q1", "q2"]);
  });

  it.each([
    ["a turn", (team, conversation) => commit(team, { conversation })],
    ["an appended item", (team, id) => team.appendToConversation(id, entries(["more"]))],
    ["a deleted item", (team, id) => team.deleteConversationItem(id, "spare")],
    ["new metadata", (team, id) => team.updateConversation(id, { a: "b" })],
    ["a turn that is still running", (team, id) => team.lockConversation(id)],
  ])("keeps an old conversation that has %s", async (_, use) => {
    const { store, team } = await openTeam();
    const id = await converse(team, ["seed", "spare"]);
    await use(team, id);

    expect(await store.expire(CUTOFF)).toEqual(NOTHING);
    expect(await conversationIds(team, id)).toContain("seed");
  });

  it("leaves an active conversation the items of its expired responses", async () => {
    const { store, team } = await openTeam();
    const conversation = await converse(team);
    await commit(team, { conversation, created_at: LONG_AGO, input: ["q"], output: ["a"] });

    expect(await store.expire(CUTOFF)).toEqual({ ...NOTHING, responses: 1 });
    expect(await conversationIds(team, conversation)).toEqual(["q", "a"]);
  });

  it("takes a backlog in batches, oldest first", async () => {
    const { store, team } = await openTeam();
    const ids = numbered("q", 52);
    for (const [at, id] of ids.entries()) {
      await commit(team, { created_at: LONG_AGO - at, input: [id] });
    }

    expect(await store.expire(CUTOFF)).toEqual({ ...NOTHING, responses: 50 });
    expect(await foundIds(team, ids)).toEqual(["q0", "q1"]);
  });
}
