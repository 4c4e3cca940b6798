import type { OutputItemEvent, ResponseEvent } from "../../protocol/events.ts";
import type { Item } from "../../protocol/items.ts";
import type { NativeState } from "../history/entry.ts";

/** An item's position in the response, and the function that emits its events. */
export interface ItemSlot {
  readonly index: number;
  readonly native: NativeState;
  emit(event: ResponseEvent): void;
}

export type ResponseOutcome = "finished" | "cut" | "failed";

/** An output item while it is being written. */
export interface ItemDraft {
  readonly native: NativeState;
  /** Returns the item as it is now. Later writes do not change the returned object. */
  snapshot(): Item;
  /** Tells the draft that another item has opened after it. */
  followed(): void;
  /** Fixes the item's status. It is called again with "failed" when the commit fails. */
  settle(outcome: ResponseOutcome): void;
  /** The events that must wait for the commit, because a client acts on them at once. */
  heldEvents(): ResponseEvent[];
}

export function itemEvent(slot: ItemSlot, stage: "added" | "done", item: Item): OutputItemEvent {
  return { type: `response.output_item.${stage}`, output_index: slot.index, item };
}
