import type { Conversation } from "../../protocol/conversation.ts";
import { mintId } from "../../protocol/ids.ts";
import type { InputItem, Item } from "../../protocol/items.ts";
import type { Metadata } from "../../protocol/metadata.ts";
import { unixTime } from "../../protocol/response.ts";
import type { TenantStore } from "../store.ts";
import { expandCompaction } from "./compaction.ts";
import type { Entry, History } from "./entry.ts";
import type { HistoryDependencies } from "./load.ts";
import { loadForAppend, loadHistory } from "./load.ts";
import { checkOutputs } from "./pair-calls.ts";
import type { Seal } from "./seal.ts";

// The changes that a client makes to a conversation between turns.

export interface ConversationDependencies extends HistoryDependencies {
  seal: Seal;
}

export async function createConversation(
  body: { metadata?: Metadata; items?: InputItem[] },
  dependencies: ConversationDependencies,
): Promise<Conversation> {
  const history = await loadHistory({ input: body.items }, dependencies, "items");
  const entries = admit(history, dependencies.seal);
  const conversation: Conversation = {
    id: mintId("conv"),
    object: "conversation",
    created_at: unixTime(),
    metadata: body.metadata ?? {},
  };
  await dependencies.store.createConversation(conversation, entries);
  return conversation;
}

export function appendItems(
  id: string,
  items: InputItem[],
  dependencies: ConversationDependencies,
): Promise<Item[]> {
  return whileLocked(id, dependencies.store, async (locked) => {
    const history = await loadForAppend(id, items, { ...dependencies, store: locked });
    const entries = admit(history, dependencies.seal);
    await locked.appendToConversation(id, entries);
    return entries.map(({ item }) => item);
  });
}

export function deleteItem(id: string, itemId: string, store: TenantStore): Promise<Conversation> {
  return whileLocked(id, store, async (locked) => {
    const conversation = await locked.getConversation(id);
    await locked.deleteConversationItem(id, itemId);
    return conversation;
  });
}

/** Checks new items as a turn's input is checked, so that they cannot break later turns. */
function admit(history: History, seal: Seal): Entry[] {
  checkOutputs(expandCompaction(history, seal, "items"), "items");
  return history.input;
}

async function whileLocked<Result>(
  id: string,
  store: TenantStore,
  change: (locked: TenantStore) => Promise<Result>,
) {
  const lease = await store.lockConversation(id);
  try {
    return await change(lease.store);
  } finally {
    await lease.release();
  }
}
