import { TimeSlicer } from "../../base/time-slicer.ts";
import { isCall } from "../../protocol/items.ts";
import type { CountRepair } from "../repairs.ts";
import type { Entry, History, NativeState } from "./entry.ts";
import type { Seal } from "./seal.ts";

/**
 * Gives replayed items back the native state that they would have had in the store. Reasoning
 * that cannot be unsealed is dropped, and so are the items that only carried state for others.
 * With `copiesSealedText`, such reasoning keeps its text.
 */
export async function unseal(
  history: History,
  seal: Seal,
  repaired: CountRepair,
  copiesSealedText = false,
): Promise<History> {
  if (!history.stored.some(holdsState) && !history.input.some(holdsState)) return history;

  function open(entry: Entry): Entry[] {
    const { item } = entry;
    if (entry.native || item.type !== "reasoning" || !item.encrypted_content) return [entry];

    const sealed = seal.open(item.encrypted_content);
    if (!sealed) {
      repaired("reasoning_unsealable");
      const plain = { ...item, encrypted_content: undefined };
      return copiesSealedText && item.content ? [{ item: plain }] : [];
    }
    const { id, native, text } = sealed;
    const fallback = copiesSealedText ? undefined : item.content;
    const content = text ? [{ type: "reasoning_text", text }] : fallback;
    return [{ item: { ...item, id, content }, native }];
  }

  const slicer = new TimeSlicer();
  async function openAll(entries: Entry[]): Promise<Entry[]> {
    const opened: Entry[] = [];
    for (const entry of entries) {
      if (slicer.isExhausted) await slicer.yield();
      opened.push(...open(entry));
    }
    return opened;
  }

  const stored = await openAll(history.stored);
  const input = await openAll(history.input);
  const carried = new Map<string, NativeState>(
    [...stored, ...input].flatMap(({ native }) => Object.entries(native?.carried ?? {})),
  );
  if (carried.size === 0) return { stored, input };

  function deliver({ item, native }: Entry): Entry[] {
    if (native?.carried) return [];
    return [{ item, native: carried.get(isCall(item) ? item.call_id : item.id) ?? native }];
  }
  return { stored: stored.flatMap(deliver), input: input.flatMap(deliver) };
}

/** Whether an entry has state that is still sealed, or that belongs to other items. */
function holdsState({ item, native }: Entry): boolean {
  return native ? native.carried !== undefined : item.type === "reasoning";
}
