import { mintId } from "../../src/protocol/ids.ts";
import { beginResponse, unixTime } from "../../src/protocol/response.ts";

// Short ways to fill a store. An item is given as an entry, or as the id of a plain message.

export function message(id, text = `text of ${id}`) {
  const content = [{ type: "input_text", text }];
  return { item: { type: "message", id, role: "user", status: "completed", content } };
}

/** An item that takes far more memory than its text. */
export const dense = (id, count) => ({
  item: { type: "acme:note", id, list: Array(count).fill({}) },
});

export const entries = (list) =>
  list.map((each) => (typeof each === "string" ? message(each) : each));

const entryIds = (list) => list.map(({ item }) => item.id);

export const numbered = (prefix, count) => Array.from({ length: count }, (_, at) => prefix + at);

export const LONG_AGO = 1_700_000_000;

export const AMPLE_ROOM = { bytes: 2 ** 28, onShrink() {} };

export const WHOLE_PAGE = { limit: 100, order: "asc" };

export function turnOf({ input = [], output = [], stored = [], status = "completed", ...fields }) {
  const { created_at = unixTime(), fingerprint, ...request } = fields;
  const said = entries(output);
  const response = {
    ...beginResponse({ model: "test-model", ...request }),
    status,
    created_at,
    output: said.map(({ item }) => item),
  };
  return { response, stored, input: entries(input), output: said, fingerprint };
}

/** Commits a turn, and returns its response's id. */
export async function commit(store, fields) {
  const turn = turnOf(fields);
  await store.commitTurn(turn);
  return turn.response.id;
}

/** Creates a conversation, and returns its id. */
export async function converse(store, items = [], metadata = {}) {
  const id = mintId("conv");
  const conversation = { id, object: "conversation", created_at: LONG_AGO, metadata };
  await store.createConversation(conversation, entries(items));
  return id;
}

export const chainIds = async (store, id) => entryIds(await store.loadChain(id));
export const conversationIds = async (store, id) => entryIds(await store.loadConversation(id));
export const foundIds = async (store, ids) => [...(await store.findItems(ids)).keys()].sort();
