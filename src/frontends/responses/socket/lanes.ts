import { LRUCache } from "lru-cache";
import type { JsonObject } from "../../../base/json.ts";
import { estimateLength } from "../../../base/long-json.ts";
import { ITEM_KINDS } from "../../../protocol/item-kinds.ts";
import { type Call, type Item, isCall, isCallOutput } from "../../../protocol/items.ts";
import { historyTooLarge } from "../../../protocol/limits.ts";
import { sinceCompaction } from "../../../turn/history/compaction.ts";
import type { Entry } from "../../../turn/history/entry.ts";
import { sizeOfEntries } from "../../../turn/history/entry-size.ts";
import type { HistoryPort } from "../../../turn/history/load.ts";
import { sizeOfValue } from "../../../turn/memory.ts";
import type { TurnResult } from "../../../turn/ports.ts";
import type { CreateCommand, Lane } from "./frames.ts";

const MAX_LANES = 32;
const MAX_MEMORY_PER_BYTE = 2;

/** The cache key for creates without a `stream_id`. No client can send an empty one. */
const DEFAULT_LANE = "";

/** The last response of a lane that ended without failing. */
export interface LatestResponse {
  id: string;
  lane: Lane;
  /** The response's settings, without its input. */
  command: CreateCommand;
  isCompleted: boolean;
  required: RequiredInput[];
}

interface CachedResponse extends LatestResponse {
  /**
   * Cached only for a response that was not stored, since a stored one must vanish when deleted.
   */
  history?: Entry[] | "too large";
  sizeInMemory: number;
}

/** Caches the latest response of each lane of one connection, so that a create can continue it. */
export class Lanes implements HistoryPort {
  readonly #cache: LRUCache<string, CachedResponse>;
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.#cache = new LRUCache({ max: MAX_LANES, maxSize: maxBytes });
  }

  get bytes(): number {
    return [...this.#cache.values()].reduce((sum, each) => sum + each.sizeInMemory, 0);
  }

  /** The latest response of each lane, oldest first. */
  get all(): LatestResponse[] {
    return [...this.#cache.values()].reverse();
  }

  find(id: string | undefined): CachedResponse | undefined {
    return [...this.#cache.values()].find((each) => each.id === id);
  }

  add(lane: Lane, { request, isWarmUp }: CreateCommand, { response, entries }: TurnResult): void {
    const command = { request: { ...request, input: undefined }, isWarmUp };
    const history = response.store ? undefined : sinceCompaction(entries());
    const historySize = sizeOfEntries(history ?? []);
    // JSON with very many values takes several times its length in memory.
    const historyBytes = Math.max(estimateLength(history ?? []), historySize / MAX_MEMORY_PER_BYTE);
    const fits = historyBytes <= this.#maxBytes;
    const cached: CachedResponse = {
      id: response.id,
      lane,
      command,
      isCompleted: response.status === "completed",
      required: requiredInputOf(response.output),
      history: fits ? history : "too large",
      sizeInMemory: sizeOfValue(command) + (fits ? historySize : 0),
    };

    // The size is capped so that the newest response is always kept, even if no other fits.
    const size = Math.min(
      estimateLength(command) + (fits ? Math.ceil(historyBytes) : 0),
      this.#maxBytes,
    );
    this.#cache.set(lane ?? DEFAULT_LANE, cached, { size });
  }

  evict(id: string | undefined): void {
    const cached = this.find(id);
    if (cached) this.#cache.delete(cached.lane ?? DEFAULT_LANE);
  }

  findUnstored(responseId: string): Entry[] | undefined {
    const history = this.find(responseId)?.history;
    if (history === "too large") throw historyTooLarge(this.#maxBytes);
    return history;
  }
}

/** The start of an input item, which the client completes with a result or a decision. */
type RequiredInput = JsonObject;

/** Lists the tool outputs and approvals that the client must send before the model can go on. */
function requiredInputOf(output: Item[]): RequiredInput[] {
  const answered = new Set(output.filter(isCallOutput).map(({ call_id }) => call_id));

  return output.flatMap((item) => {
    if (item.status === "incomplete" || item.async === true) return [];
    if (isCall(item)) return answered.has(item.call_id) ? [] : [requiredOutputFor(item)];
    if (item.type !== "mcp_approval_request") return [];
    return [{ type: "mcp_approval_response", approval_request_id: item.id }];
  });
}

function requiredOutputFor({ type: callType, call_id, name }: Call): RequiredInput {
  const type = ITEM_KINDS[callType].output;
  if (type === "function_call_output") return { type, call_id, name };
  return type === "tool_search_output" ? { type, call_id, execution: "client" } : { type, call_id };
}
