import type { EventFields } from "../../protocol/events.ts";
import type { Item } from "../../protocol/items.ts";
import type { NativeState } from "../entry.ts";

/** An item's place in the response, and its way to the client. */
export interface Slot {
  readonly index: number;
  readonly native: NativeState;
  emit(event: EventFields): void;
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
  /** Sends the events that were waiting for the commit. */
  release(): void;
}

export function emitItem(slot: Slot, stage: "added" | "done", item: Item): void {
  slot.emit({ type: `response.output_item.${stage}`, output_index: slot.index, item });
}

/** The types of the events that stream one kind of text. */
export function textEvents(name: string) {
  return { delta: `response.${name}.delta`, done: `response.${name}.done` };
}
