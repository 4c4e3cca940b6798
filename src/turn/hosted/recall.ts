import type { Item } from "../../protocol/items.ts";
import { mcpItem } from "../../protocol/mcp.ts";
import type { Entry } from "../entry.ts";
import type { TenantStore } from "../store.ts";
import { describeError } from "./hosted-history.ts";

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
      resultIn(entry.item) === undefined ? (native.result ?? resultIn(item)) : undefined;
    return { item: entry.item, native: { ...native, result } };
  });
}

function resultIn(item: Item): string | undefined {
  const call = mcpItem.safeParse(item).data;
  if (call?.type !== "mcp_call") return undefined;
  return call.error ? describeError(call.error) : (call.output ?? undefined);
}
