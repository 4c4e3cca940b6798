import { ApiError, notFound, quote } from "../../protocol/errors.ts";
import { cameWithoutId, type InputItem, isCompaction } from "../../protocol/items.ts";
import { checkItemCount, type Limits } from "../../protocol/limits.ts";
import type { TenantStore } from "../store.ts";
import type { HostedTool } from "../tools/hosted-tool.ts";
import type { Entry, History } from "./entry.ts";
import { restoreHostedState } from "./hosted-calls.ts";
import type { Step, StepEntry } from "./steps.ts";

export interface HistorySource {
  conversation?: string;
  previous_response_id?: string;
  input?: InputItem[];
}

/** Where a turn's history comes from besides the store. */
export interface HistoryPort {
  /** The history of a response that was not stored, if the caller remembers it. */
  findUnstored(responseId: string): Entry[] | undefined;
}

export interface HistoryDependencies {
  store: TenantStore;
  limits: Limits;
  hostedTools: HostedTool[];
  history?: HistoryPort;
}

/** The one history loader. It reads what a chain or a conversation holds, and adds the new items. */
export async function loadHistory(
  source: HistorySource,
  dependencies: HistoryDependencies,
  param = "input",
): Promise<History> {
  const { store, limits } = dependencies;
  const stored = await loadStored(source, dependencies);
  const items = source.input ?? [];
  checkItemCount(stored.length + items.length, limits, "context_items", param);
  checkUniqueIds(await heldIds(source, stored, store), items, param);

  const input = await resolveReferences(items, store, limits.history_bytes, param);
  return { stored, input: await restoreHostedState(input, dependencies) };
}

async function loadStored(
  source: HistorySource,
  { store, limits, history }: HistoryDependencies,
): Promise<Entry[]> {
  const maxBytes = limits.history_bytes;
  if (source.conversation) return store.loadConversation(source.conversation, maxBytes);
  if (!source.previous_response_id) return [];

  const id = source.previous_response_id;
  const chain = history?.findUnstored(id) ?? (await store.loadChain(id, maxBytes));
  if (chain) return chain;
  throw new ApiError(
    "previousResponseNotFound",
    `Previous response with id ${quote(id)} not found. ` +
      "A response can be continued once it has ended, unless it had 'store: false' or was deleted.",
    { param: "previous_response_id" },
  );
}

/** The ids in the stored history that a new item could repeat. */
async function heldIds(
  { conversation, input = [] }: HistorySource,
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
 * Removes the native state of every upstream but `origin`, and the reasoning items of those
 * upstreams. Without an origin, all native state is removed.
 */
export function keepOwnState(steps: Step[], origin?: string): Step[] {
  return steps.map((step) => {
    const isForeign = ({ native }: Entry) => native && native.origin !== origin;
    if (step.type === "input" || !step.entries.some(isForeign)) return step;

    const entries = step.entries.flatMap((entry): StepEntry[] => {
      if (!isForeign(entry)) return [entry];
      return entry.item.type === "reasoning" ? [] : [{ ...entry, native: undefined }];
    });
    return { ...step, entries };
  });
}
