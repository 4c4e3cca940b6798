import { runInBackground } from "./contract/runs.ts";
import { AMPLE_ROOM, commit, converse, LONG_AGO, message, numbered, WHOLE_PAGE } from "./turns.ts";

const AFTER = { ...WHOLE_PAGE, after: "q" };

/** What the operations work on: a conversation, a response inside it, and that one's child. */
export async function prepareOperations(root) {
  const store = root.forTenant("team");
  const conversation = await converse(store, ["seed"]);
  const inside = await commit(store, { conversation, input: ["q"], output: ["a"] });
  const child = await commit(store, { previous_response_id: inside, input: ["next"] });
  await commit(store, { created_at: LONG_AGO });
  await converse(store);
  return { root, store, conversation, inside, child };
}

/** Between them, these run the store's queries, for tests of their plans. */
export const OPERATIONS = Object.entries({
  "a commit to a chain": ({ store, child }) => commit(store, { previous_response_id: child }),
  "a commit to a conversation": ({ store, conversation }) => commit(store, { conversation }),
  getResponse: ({ store, inside }) => store.getResponse(inside),
  loadChain: ({ store, child }) => store.loadChain(child),
  loadConversation: ({ store, conversation }) => store.loadConversation(conversation),
  "a load of what is cached": async ({ root, store, conversation, child }) => {
    root.cacheHistories(AMPLE_ROOM);
    for (const _ of ["cold", "cached"]) {
      await store.loadChain(child);
      await store.loadConversation(conversation);
    }
  },
  "a load of a large item": async ({ store }) =>
    store.loadConversation(await converse(store, [message("large", "x".repeat(300_000))])),
  "an append": async ({ store, conversation }) => {
    await store.measureConversation(conversation);
    await store.findConversationCalls(conversation, ["call_1", "call_2"]);
    await store.appendToConversation(conversation, [message("more")]);
  },
  findItems: ({ store }) => store.findItems(numbered("msg_", 1000)),
  findTurnByKey: ({ store }) => store.findTurnByKey("key"),
  findLatestTurn: ({ store, conversation }) => store.findLatestTurn(conversation),
  listInputItems: ({ store, inside }) => store.listInputItems(inside, AFTER),
  listConversationItems: ({ store, conversation }) =>
    store.listConversationItems(conversation, AFTER),
  findConversationItemIds: ({ store, conversation }) =>
    store.findConversationItemIds(conversation, numbered("msg_", 1000)),
  deleteConversationItem: ({ store, conversation }) =>
    store.deleteConversationItem(conversation, "q"),
  "a background run": runInBackground,
  "the console's search": ({ root }) => root.inspect("team").find("call_1"),
  "the console's thread": ({ root, child }) => root.inspect("team").showThread(child),
  "the console's conversation": ({ root, conversation }) =>
    root.inspect("team").showConversation(conversation, { before: "a" }),
  expiry: ({ root }) => root.expire(LONG_AGO + 1),
  "erasing a conversation and its chain": async ({ store, conversation, inside, child }) => {
    await store.deleteConversation(conversation);
    await store.deleteResponse(inside);
    await store.deleteResponse(child);
  },
});
