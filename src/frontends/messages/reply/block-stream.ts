import type { StreamEvent, TextDeltaEvent } from "../../../protocol/events.ts";
import type { FunctionCall, Item } from "../../../protocol/items.ts";
import { ArgumentGate } from "../../http/argument-gate.ts";
import { ReasoningDeltas } from "../../http/reasoning-deltas.ts";
import { citationsOf, searchBlocks } from "../search-blocks.ts";
import { BlockQueue, type BlockSlot } from "./block-queue.ts";
import { type ReplyBlock, type ThinkingDisplay, toolUseBlocks } from "./content.ts";

/** The reply's first call. It alone can stream, because no call's block may stop before the end. */
interface FirstCall {
  item: FunctionCall;
  gate: ArgumentGate;
  /** Present once some of its arguments have been sent. */
  slot?: BlockSlot;
}

/** Turns the run's events into the frames of a reply's content blocks. */
export class BlockStream {
  readonly #display: ThinkingDisplay;
  readonly #queue = new BlockQueue();
  /** The slots of the open items, by their output index. A search has one for each of its blocks. */
  readonly #slots = new Map<number, BlockSlot[]>();
  readonly #reasoning = new ReasoningDeltas();
  #firstCall: FirstCall | undefined;

  constructor(display: ThinkingDisplay) {
    this.#display = display;
  }

  framesFor(event: StreamEvent): string {
    switch (event.type) {
      case "response.output_text.delta":
      case "response.refusal.delta":
        this.#writeText(event);
        break;
      case "response.reasoning_text.delta":
      case "response.reasoning_summary_text.delta":
        if (this.#display === "text") this.#writeThought(event);
        break;
      case "response.function_call_arguments.delta":
        if (this.#firstCall?.item.id === event.item_id)
          this.#writeCall(this.#firstCall, event.delta);
        break;
      case "response.output_text.annotation.added":
        for (const citation of citationsOf(event.annotation)) {
          this.#slotAt(event)?.deltas.push(JSON.stringify({ type: "citations_delta", citation }));
        }
        break;
      case "response.output_item.added":
        this.#slots.set(event.output_index, this.#open(event.item));
        break;
      case "response.output_item.done":
        this.#close(event.item, this.#slots.get(event.output_index) ?? []);
        break;
    }
    return this.#queue.drain();
  }

  /** Sends the calls. Clients run a call when its block stops, so this waits for the run's end. */
  end(output: Item[]): string {
    const { item: first, gate, slot: started } = this.#firstCall ?? {};
    if (started) started.isClosed = true;

    for (const item of output) {
      const [block] = toolUseBlocks(item);
      if (!block || item.type !== "function_call") continue;
      if (started && gate && item.id === first?.id) started.deltas.push(inputDelta(gate.rest));
      else fill(this.#queue.add(), block, item.arguments);
    }
    return this.#queue.drain();
  }

  #open(item: Item): BlockSlot[] {
    if (item.type === "function_call") this.#firstCall ??= { item, gate: new ArgumentGate() };
    if (item.type === "message") return [this.#queue.add()];
    if (item.type === "web_search_call") return [this.#queue.add(), this.#queue.add()];
    if (item.type !== "reasoning" || this.#display === "none") return [];
    return [this.#queue.add({ type: "thinking", thinking: "", signature: "" })];
  }

  #close(item: Item, slots: BlockSlot[]): void {
    const blocks = searchBlocks(item);
    for (const [index, slot] of slots.entries()) {
      const block = blocks[index];
      if (block) fill(slot, block);
      if (item.type === "reasoning") {
        const signature = item.encrypted_content;
        slot.deltas.push(JSON.stringify({ type: "signature_delta", signature }));
      }
      slot.isClosed = true;
    }
  }

  #writeText(event: TextDeltaEvent): void {
    const slot = this.#slotAt(event);
    if (!slot || event.delta === "") return;
    slot.block ??= { type: "text", text: "" };
    slot.deltas.push(`{"type":"text_delta","text":${JSON.stringify(event.delta)}}`);
  }

  #writeThought(event: TextDeltaEvent): void {
    const text = this.#reasoning.textOf(event);
    if (text === "") return;
    this.#slotAt(event)?.deltas.push(
      `{"type":"thinking_delta","thinking":${JSON.stringify(text)}}`,
    );
  }

  #writeCall(call: FirstCall, piece: string): void {
    const text = call.gate.push(piece);
    if (text === "") return;
    const { call_id: id, name } = call.item;
    call.slot ??= this.#queue.add({ type: "tool_use", id, name, input: {} });
    call.slot.deltas.push(inputDelta(text));
  }

  #slotAt({ output_index }: { output_index: number }): BlockSlot | undefined {
    return this.#slots.get(output_index)?.[0];
  }
}

/** Puts a whole block in a slot. Clients read a call's input only from its deltas. */
function fill(slot: BlockSlot, block: ReplyBlock, json?: string): void {
  slot.block = "input" in block ? { ...block, input: {} } : block;
  if ("input" in block) slot.deltas.push(inputDelta(json ?? JSON.stringify(block.input)));
  slot.isClosed = true;
}

function inputDelta(partial_json: string): string {
  return JSON.stringify({ type: "input_json_delta", partial_json });
}
