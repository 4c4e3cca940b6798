import { parseJsonObject } from "../../base/json.ts";
import type { CallAttributes } from "../../protocol/call-attributes.ts";
import type { ResponseEvent } from "../../protocol/events.ts";
import { mintId, mintItemId } from "../../protocol/ids.ts";
import type { Item, ItemStatus } from "../../protocol/items.ts";
import type { CallStart, CallWriter } from "../backend.ts";
import type { NativeState } from "../history/entry.ts";
import type { ItemDraft, ItemSlot, ResponseOutcome } from "./draft.ts";
import { itemEvent } from "./draft.ts";

export const CALL_EVENTS = {
  function_call: {
    field: "arguments",
    delta: "response.function_call_arguments.delta",
    done: "response.function_call_arguments.done",
  },
  custom_tool_call: {
    field: "input",
    delta: "response.custom_tool_call_input.delta",
    done: "response.custom_tool_call_input.done",
  },
} as const;

/** A function or custom call. Clients run a call once it is done, so its done events are held. */
export class CallDraft implements ItemDraft, CallWriter {
  readonly native: NativeState;
  readonly #slot: ItemSlot;
  readonly #start: CallStart;
  readonly #id: string;
  readonly #callId = mintId("call");
  #text = "";
  #attributes: CallAttributes | undefined;
  #status: ItemStatus = "in_progress";
  #isWhole = false;

  constructor(slot: ItemSlot, start: CallStart) {
    this.native = slot.native;
    this.#slot = slot;
    this.#start = start;
    this.#attributes = start.attributes;
    this.#id = mintItemId(start.type);
  }

  write(delta: string): void {
    if (delta === "") return;
    this.#text += delta;
    this.#slot.emit({
      type: CALL_EVENTS[this.#start.type].delta,
      item_id: this.#id,
      output_index: this.#slot.index,
      delta,
    });
  }

  close(attributes?: CallAttributes): void {
    if (attributes) this.#attributes = { ...attributes, ...this.#attributes };
    this.#isWhole = true;
  }

  followed(): void {}

  settle(outcome: ResponseOutcome): void {
    this.#status = this.#isWhole && outcome !== "failed" ? "completed" : "incomplete";
  }

  heldEvents(): ResponseEvent[] {
    const itemDone = itemEvent(this.#slot, "done", this.snapshot());
    if (this.#status !== "completed") return this.#cannotRun ? [itemDone] : [];

    const { done: type, field } = CALL_EVENTS[this.#start.type];
    const address = { item_id: this.#id, output_index: this.#slot.index };
    return [{ type, ...address, name: this.#start.name, [field]: this.#text }, itemDone];
  }

  /** Codex runs any done call, whatever its status, unless its arguments are broken JSON. */
  get #cannotRun(): boolean {
    return this.#start.type === "function_call" && !parseJsonObject(this.#text);
  }

  snapshot(): Item {
    const { type, name, namespace } = this.#start;
    const call = { id: this.#id, status: this.#status, call_id: this.#callId, name, namespace };
    return type === "function_call"
      ? { type, ...call, arguments: this.#text, ...this.#attributes }
      : { type, ...call, input: this.#text, ...this.#attributes };
  }
}
