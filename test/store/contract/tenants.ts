import { expect, it } from "vitest";
import {
  chainIds,
  commit,
  conversationIds,
  converse,
  entries,
  message,
  WHOLE_PAGE,
} from "../turns.ts";
import { REFUSING_RUN_METHODS, RUN_METHODS } from "./runs.ts";

/** For each method that must refuse a foreign id: the kind of id, and the other arguments. */
const REFUSING = {
  getResponse: ["response"],
  deleteResponse: ["response"],
  listInputItems: ["response", WHOLE_PAGE],
  ...REFUSING_RUN_METHODS,
  getConversation: ["conversation"],
  updateConversation: ["conversation", { owner: "other" }],
  deleteConversation: ["conversation"],
  lockConversation: ["conversation"],
  loadConversation: ["conversation"],
  appendToConversation: ["conversation", entries(["planted"])],
  listConversationItems: ["conversation", WHOLE_PAGE],
  getConversationItem: ["conversation", "q"],
  findConversationItemIds: ["conversation", ["q"]],
  measureConversation: ["conversation"],
  findConversationCalls: ["conversation", ["call_1"]],
  deleteConversationItem: ["conversation", "q"],
};

export function tenantContract(open) {
  async function twoTenants() {
    const store = await open();
    const [owner, other] = [store.forTenant("team"), store.forTenant("Team")];
    const conversation = await converse(owner, [], { owner: "team" });
    const response = await commit(owner, { conversation, input: ["q"], output: ["a"] });
    return { store, owner, other, ids: { conversation, response } };
  }

  async function expectUntouched(owner, { conversation, response }) {
    expect((await owner.getConversation(conversation)).metadata).toEqual({ owner: "team" });
    expect(await conversationIds(owner, conversation)).toEqual(["q", "a"]);
    expect(await chainIds(owner, response)).toEqual(["q", "a"]);
  }

  it("finds and loads a file only for its own tenant", async () => {
    const { store, owner, other } = await twoTenants();
    const upload = await store.files.forTenant("team").beginUpload();
    await upload.append(Buffer.from("Hello"), 0);
    const { id } = await upload.finish({ filename: "a.txt", purpose: "user_data" });

    expect(await owner.findFile(id)).toMatchObject({ id, bytes: 5 });
    expect(await owner.loadFile(id, 100)).toBeDefined();
    expect([await other.findFile(id), await other.loadFile(id, 100)]).toEqual([
      undefined,
      undefined,
    ]);
  });

  it("has a case here for every method", async () => {
    const { owner } = await twoTenants();
    const others = [
      "checkAvailable",
      "commitTurn",
      "loadChain",
      "findItems",
      "createConversation",
      "claimApproval",
    ];
    const ofFiles = ["findFile", "loadFile"];
    const ofRepeats = ["findTurnByKey", "findLatestTurn", "lockKey"];
    expect(Object.keys(owner).sort()).toEqual(
      [...Object.keys(REFUSING), ...others, ...ofRepeats, ...ofFiles, ...RUN_METHODS].sort(),
    );
  });

  it.each(Object.entries(REFUSING))(
    "refuses another tenant's id in %s exactly as an unknown one",
    async (method, [kind, ...rest]) => {
      const { owner, other, ids } = await twoTenants();
      const lease = await owner.lockConversation(ids.conversation);
      const foreign = await other[method](ids[kind], ...rest).catch((error) => error);
      const unknown = await other[method]("un\0known", ...rest).catch((error) => error);
      await lease.release();

      expect([foreign?.kind, unknown?.kind]).toEqual(["notFound", "notFound"]);
      const message = unknown.message.replace("un\0known", ids[kind]);
      expect(foreign.body).toEqual({ ...unknown.body, message });
      await expectUntouched(owner, ids);
    },
  );

  it("lets each tenant claim an approval once", async () => {
    const { owner, other } = await twoTenants();
    const claims = [];
    for (const store of [owner, other, owner]) claims.push(await store.claimApproval("mcpr_1"));
    expect(claims).toEqual([true, true, false]);
  });

  it("loads no chain and finds no item of another tenant", async () => {
    const { owner, other, ids } = await twoTenants();
    await converse(other, [message("q", "theirs")]);

    expect(await other.loadChain(ids.response)).toBeUndefined();
    expect([...(await other.findItems(["q", "a"])).values()]).toEqual([message("q", "theirs")]);
    expect((await owner.findItems(["q"])).get("q")).toEqual(message("q"));
  });

  it("links no turn to another tenant's response or conversation", async () => {
    const { owner, other, ids } = await twoTenants();
    const chained = await commit(other, { previous_response_id: ids.response, input: ["x"] });
    const joined = await commit(other, { conversation: ids.conversation, input: ["y"] });

    expect(await chainIds(other, chained)).toEqual(["x"]);
    expect(await chainIds(other, joined)).toEqual(["y"]);
    await expectUntouched(owner, ids);
  });
}
