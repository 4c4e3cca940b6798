import type { Conversation } from "../protocol/conversation.ts";
import { mintId } from "../protocol/ids.ts";
import type { InputItem, Item } from "../protocol/items.ts";
import type { Metadata } from "../protocol/metadata.ts";
import { unixTime } from "../protocol/response.ts";
import type { Entry } from "./entry.ts";
import { type ContextSource, loadContext } from "./history.ts";
import { expandCompaction } from "./long-context/compaction-item.ts";
import { checkOutputs } from "./pair-calls.ts";
import type { TurnSetting } from "./plan-turn.ts";
import type { TenantStore } from "./store.ts";

// The changes that a client makes to a conversation between turns.

type Keeper = Pick<TurnSetting, "store" | "limits" | "seal">;

export async function createConversation(
  body: { metadata?: Metadata; items?: InputItem[] },
  keeper: Keeper,
): Promise<Conversation> {
  const entries = await admit({ input: body.items }, keeper);
  const conversation: Conversation = {
    id: mintId("conv"),
    object: "conversation",
    created_at: unixTime(),
    metadata: body.metadata ?? {},
  };
  await keeper.store.createConversation(conversation, entries);
  return conversation;
}

export function appendItems(id: string, items: InputItem[], keeper: Keeper): Promise<Item[]> {
  return whileLocked(id, keeper.store, async (locked) => {
    const entries = await admit({ conversation: id, input: items }, { ...keeper, store: locked });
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

/** Holds new items to the rules of a turn's input, so that they cannot spoil later turns. */
async function admit(source: ContextSource, { store, limits, seal }: Keeper): Promise<Entry[]> {
  const context = await loadContext(source, store, limits, "items");
  checkOutputs(expandCompaction(context, seal, "items"), "items");
  return context.input;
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
