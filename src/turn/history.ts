import { ApiError, notFound, quote } from "../protocol/errors.ts";
import { cameWithoutId, type InputItem, isCompaction } from "../protocol/items.ts";
import { checkItemCount, type Limits } from "../protocol/limits.ts";
import type { Entry } from "./entry.ts";
import { recall } from "./hosted/recall.ts";
import type { Context, Step } from "./pair-calls.ts";
import type { TenantStore } from "./store.ts";

export interface ContextSource {
  conversation?: string;
  previous_response_id?: string;
  input?: InputItem[];
}

/** The one history loader: what is stored under a chain or a conversation, then the new items. */
export async function loadContext(
  source: ContextSource,
  store: TenantStore,
  limits: Limits,
  param = "input",
): Promise<Context> {
  const stored = await loadStored(source, store, limits.history_bytes);
  const items = source.input ?? [];
  checkItemCount(stored.length + items.length, limits, "context_items", param);
  checkUniqueIds(await heldIds(source, stored, store), items, param);

  const input = await resolveReferences(items, store, limits.history_bytes, param);
  return { stored, input: await recall(input, store, limits.history_bytes) };
}

async function loadStored(
  source: ContextSource,
  store: TenantStore,
  maxBytes: number,
): Promise<Entry[]> {
  if (source.conversation) return store.loadConversation(source.conversation, maxBytes);
  if (!source.previous_response_id) return [];

  const chain = await store.loadChain(source.previous_response_id, maxBytes);
  if (chain) return chain;
  throw new ApiError(
    "previousResponseNotFound",
    `Previous response with id ${quote(source.previous_response_id)} not found. ` +
      "A response can be continued once it has ended, unless it had 'store: false' or was deleted.",
    { param: "previous_response_id" },
  );
}

/** The ids in the stored history that a new item could repeat. */
async function heldIds(
  { conversation, input = [] }: ContextSource,
  stored: Entry[],
  store: TenantStore,
) {
  const loaded = stored.map(({ item }) => item.id);
  if (!conversation || !stored.some(({ item }) => isCompaction(item))) return new Set(loaded);

  // What came before a compaction is not loaded, but is still listed and deleted by its id.
  const given = input.filter((item) => !cameWithoutId(item)).map(({ id }) => id);
  const earlier = given.length > 0 ? await store.findConversationItemIds(conversation, given) : [];
  return new Set([...loaded, ...earlier]);
}

function checkUniqueIds(held: Set<string>, items: InputItem[], param: string): void {
  const seen = new Set<string>();
  for (const { id } of items) {
    // OpenAI has a code for this on the route that adds items, and none on a turn.
    if (held.has(id) && param === "items") {
      const message = `Item already in conversation: ${quote(id)}. Leave it out, or delete it first.`;
      throw new ApiError("itemInConversation", message, { param });
    }
    if (held.has(id) || seen.has(id)) {
      throw new ApiError(
        "inconsistentItems",
        `Duplicate item found with id ${id}. Send each item once, and leave out what the ` +
          "conversation or the previous response already holds.",
        { param },
      );
    }
    seen.add(id);
  }
}

async function resolveReferences(
  items: InputItem[],
  store: TenantStore,
  maxBytes: number,
  param: string,
): Promise<Entry[]> {
  const ids = items.filter((item) => item.type === "item_reference").map((item) => item.id);
  const found = ids.length > 0 ? await store.findItems(ids, maxBytes) : undefined;

  return items.map((item) => {
    if (item.type !== "item_reference") return { item };
    const entry = found?.get(item.id);
    if (!entry) throw notFound("Item", item.id, param);
    return entry;
  });
}

/**
 * Leaves an upstream only the private state that it produced itself. Another's reasoning goes
 * altogether. Without an origin, all such state goes.
 */
export function keepOwnState(steps: Step[], origin?: string): Step[] {
  return steps.map((step) => {
    const isForeign = ({ native }: Entry) => native && native.origin !== origin;
    if (step.type === "input" || !step.entries.some(isForeign)) return step;

    const entries = step.entries.flatMap((entry) => {
      if (!isForeign(entry)) return [entry];
      return entry.item.type === "reasoning" ? [] : [{ item: entry.item }];
    });
    return { ...step, entries };
  });
}
