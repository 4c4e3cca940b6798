import type { OutputItemEvent, ResponseEvent } from "../../protocol/events.ts";
import type { Item } from "../../protocol/items.ts";
import type { NativeState } from "../history/entry.ts";

/** An item's place in the response, and its way to the client. */
export interface Slot {
  readonly index: number;
  readonly native: NativeState;
  emit(event: ResponseEvent): void;
}

export type Outcome = "finished" | "cut" | "failed";

/** An output item while it is being written. */
export interface Draft {
  readonly native: NativeState;
  /** The item as it stands. Later writes do not change what this returned. */
  snapshot(): Item;
  /** Another item has opened after this one. */
  followed(): void;
  /** Fixes the item's status. It is called again with "failed" when the commit fails. */
  settle(outcome: Outcome): void;
  /** The events that must wait for the commit, because a client acts on them at once. */
  heldEvents(): ResponseEvent[];
}

export function itemEvent(slot: Slot, stage: "added" | "done", item: Item): OutputItemEvent {
  return { type: `response.output_item.${stage}`, output_index: slot.index, item };
}
