import type { Entry } from "../entry.ts";
import type { TenantStore } from "../store.ts";
import { statedResult } from "./call-result.ts";

const HOSTED_TYPES = /^(mcp_(list_tools|call|approval_request)|web_search_call)$/;

/**
 * Gives replayed items the state that was stored with their originals. A search has no field for
 * its result, and the Agents SDK replays a call without it.
 */
export async function recall(input: Entry[], store: TenantStore, maxBytes: number) {
  const isBare = ({ item, native }: Entry) => !native && HOSTED_TYPES.test(item.type);
  const ids = input.filter(isBare).map(({ item }) => item.id);
  if (ids.length === 0) return input;

  const originals = await store.findItems(ids, maxBytes);
  return input.map((entry) => {
    const { item, native } = (isBare(entry) && originals.get(entry.item.id)) || {};
    if (!native?.isHosted || item?.type !== entry.item.type) return entry;

    const result =
      statedResult(entry.item) === undefined ? (native.result ?? statedResult(item)) : undefined;
    return { item: entry.item, native: { ...native, result } };
  });
}
