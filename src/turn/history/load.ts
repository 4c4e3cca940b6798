import { ApiError, notFound, quote } from "../../protocol/errors.ts";
import {
  cameWithoutId,
  type InputItem,
  isCall,
  isCallOutput,
  isCompaction,
  isCompactionTrigger,
} from "../../protocol/items.ts";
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
  context_management?: unknown[];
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
  const limits = limitsFor(source, dependencies.limits);
  const stored = await loadStored(source, dependencies, limits.history_bytes);
  const items = source.input ?? [];
  checkItemCount(stored.length + items.length, limits, "context_items", param);
  checkUniqueIds(await heldIds(source, stored, dependencies.store), items, param);
  return { stored, input: await resolveInput(items, { ...dependencies, limits }, param) };
}

/**
 * Checks new items for a conversation as `loadHistory` does. While the conversation is within the
 * limits, it loads only the stored calls and outputs that share a `call_id` with the new items.
 */
export async function loadForAppend(
  conversation: string,
  items: InputItem[],
  dependencies: HistoryDependencies,
): Promise<History> {
  const { store, limits } = dependencies;
  const totals = await store.measureConversation(conversation);
  const maxBytes = limits.history_bytes;
  if (!totals || totals.items + items.length > limits.context_items || totals.bytes > maxBytes) {
    return loadHistory({ conversation, input: items }, dependencies, "items");
  }

  const given = givenIds(items);
  const held = given.length > 0 ? await store.findConversationItemIds(conversation, given) : [];
  checkUniqueIds(new Set(held), items, "items");

  const input = await resolveInput(items, dependencies, "items");
  const callIds = input.flatMap(({ item }) =>
    isCall(item) || isCallOutput(item) ? item.call_id : [],
  );
  if (callIds.length === 0) return { stored: [], input };
  // A compaction ends the calls before it, and may hold calls of its own.
  const stored = totals.mayBeCompacted
    ? await store.loadConversation(conversation, maxBytes)
    : await store.findConversationCalls(conversation, callIds, maxBytes);
  return { stored, input };
}

/**
 * The turn that took a history past a limit was within it when it began. A request that compacts may
 * therefore load what one more turn can add, or nothing could shorten that history.
 */
function limitsFor({ input, context_management }: HistorySource, limits: Limits): Limits {
  const last = input?.at(-1);
  if (!context_management?.length && !(last && isCompactionTrigger(last))) return limits;
  return {
    ...limits,
    history_bytes: limits.history_bytes + limits.body_bytes,
    context_items: limits.context_items + limits.upstream_reply_items + limits.append_items,
  };
}

async function loadStored(
  source: HistorySource,
  { store, history }: HistoryDependencies,
  maxBytes: number,
): Promise<Entry[]> {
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

/** An id that was minted for this request cannot be in a stored history. */
function givenIds(items: InputItem[]): string[] {
  return items.filter((item) => !cameWithoutId(item)).map(({ id }) => id);
}

/** The ids of new items that the stored history holds already. */
async function heldIds(
  { conversation, input = [] }: HistorySource,
  stored: Entry[],
  store: TenantStore,
): Promise<Set<string>> {
  const given = stored.length > 0 ? givenIds(input) : [];
  if (given.length === 0) return new Set();

  // What came before a compaction is not loaded, but is still listed and deleted by its id.
  if (conversation && stored.some(({ item }) => isCompaction(item))) {
    return new Set(await store.findConversationItemIds(conversation, given));
  }
  const wanted = new Set(given);
  return new Set(stored.filter(({ item }) => wanted.has(item.id)).map(({ item }) => item.id));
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

/** Replaces references with their items, and gives replayed items their stored state. */
async function resolveInput(
  items: InputItem[],
  dependencies: HistoryDependencies,
  param: string,
): Promise<Entry[]> {
  const { store, limits } = dependencies;
  const ids = items.filter((item) => item.type === "item_reference").map((item) => item.id);
  const found = ids.length > 0 ? await store.findItems(ids, limits.history_bytes) : undefined;

  const input = items.map((item) => {
    if (item.type !== "item_reference") return { item };
    const entry = found?.get(item.id);
    if (!entry) throw notFound("Item", item.id, param);
    return entry;
  });
  return restoreHostedState(input, dependencies);
}

/**
 * Removes the native state of every upstream but `origin`, and the reasoning items of those
 * upstreams. Without an origin, all native state is removed.
 */
export function keepOwnState(steps: Step[], origin?: string): Step[] {
  const isForeign = ({ native }: Entry) => native && native.origin !== origin;
  return steps.map((step) => {
    if (step.type === "input" || !step.entries.some(isForeign)) return step;

    const entries = step.entries.flatMap((entry): StepEntry[] => {
      if (!isForeign(entry)) return [entry];
      return entry.item.type === "reasoning" ? [] : [{ ...entry, native: undefined }];
    });
    return { ...step, entries };
  });
}
