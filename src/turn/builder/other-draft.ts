import { type ResponseEvent, STREAMED_FIELDS, type ToolProgress } from "../../protocol/events.ts";
import { isCallType } from "../../protocol/item-kinds.ts";
import type { Item } from "../../protocol/items.ts";
import type { OtherFields, OtherWriter } from "../backend.ts";
import type { NativeState } from "../history/entry.ts";
import type { ItemDraft, ItemSlot, ResponseOutcome } from "./draft.ts";
import { itemEvent } from "./draft.ts";

export interface PublicIds {
  id: string;
  call_id?: string;
}

/** An item that is passed on as the backend gives it, but with public ids. */
export class OtherDraft implements ItemDraft, OtherWriter {
  readonly native: NativeState;
  readonly #slot: ItemSlot;
  readonly #ids: PublicIds;
  /** For an item that the client acts on, the done events that wait for the commit. */
  readonly #held: ResponseEvent[] | undefined;
  #fields: OtherFields;
  #isClosed = false;

  constructor(slot: ItemSlot, fields: OtherFields, ids: PublicIds) {
    this.native = slot.native;
    this.#slot = slot;
    this.#ids = ids;
    this.#fields = fields;
    this.#held = asksClientToAct(fields.type) ? [] : undefined;
  }

  relay(event: ToolProgress): void {
    if (this.#isClosed) return;
    // The deltas are collected, so that an item that is cut holds what they sent.
    const field = STREAMED_FIELDS.get(event.type);
    if (field)
      this.#fields = { ...this.#fields, [field]: `${this.#fields[field] ?? ""}${event.delta}` };

    const addressed = { ...event, item_id: this.#ids.id, output_index: this.#slot.index };
    if (this.#held && event.type.endsWith(".done")) this.#held.push(addressed);
    else this.#slot.emit(addressed);
  }

  close(fields: OtherFields): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#fields = fields;
    if (!this.#held) this.#slot.emit(itemEvent(this.#slot, "done", this.snapshot()));
  }

  followed(): void {}

  settle(outcome: ResponseOutcome): void {
    const unfinished = { ...this.#fields, status: "incomplete" };
    if (outcome !== "failed") this.close(unfinished);
    else if (this.#held || !this.#isClosed) this.#fields = unfinished;
  }

  heldEvents(): ResponseEvent[] {
    // Codex runs a done call whatever its status, so one that was cut is never done.
    if (!this.#held || this.#fields.status === "incomplete") return [];
    return [...this.#held, itemEvent(this.#slot, "done", this.snapshot())];
  }

  snapshot(): Item {
    return { ...this.#fields, ...this.#ids };
  }
}

export function asksClientToAct(type: string): boolean {
  return isCallType(type) || type === "mcp_approval_request";
}
