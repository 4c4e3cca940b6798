import type { StreamEvent, TextDeltaEvent } from "../../../protocol/events.ts";
import { ANTHROPIC_BLOCK } from "../../../protocol/item-kinds.ts";
import type { Item } from "../../../protocol/items.ts";
import { ReasoningDeltas } from "../../http/reasoning-deltas.ts";
import { citationsOf } from "../search-blocks.ts";
import { BlockQueue, type BlockSlot } from "./block-queue.ts";
import { type ReplyBlock, serverBlocks, type ThinkingDisplay, toolUseBlocks } from "./content.ts";

const EMPTY_THINKING: ReplyBlock = { type: "thinking", thinking: "", signature: "" };

/** Turns the run's events into the frames of a reply's content blocks. */
export class BlockStream {
  readonly #display: ThinkingDisplay;
  readonly #queue = new BlockQueue();
  /** The slots of the open items, by their output index. A search has one for each of its blocks. */
  readonly #slots = new Map<number, BlockSlot[]>();
  readonly #reasoning = new ReasoningDeltas();
  /** An open block that only carries empty deltas, until the reply has a block of its own. */
  #placeholder: BlockSlot | undefined;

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
    if (this.#placeholder && this.#queue.hasWaitingBlock) this.#closePlaceholder();
    return this.#queue.drain();
  }

  /**
   * Returns a delta that adds nothing. If no block is open to take it, an empty thinking block
   * starts, unless the client gets no thinking and may read only the first block.
   */
  emptyDelta(): string {
    let slot = this.#queue.streaming;
    if (!slot) {
      if (this.#display === "none") return "";
      slot = this.#queue.addFirst(EMPTY_THINKING);
      this.#placeholder = slot;
    }
    const type = slot.block?.type;
    if (type === "text" || type === "thinking") {
      slot.deltas.push(JSON.stringify({ type: `${type}_delta`, [type]: "" }));
    }
    return this.#queue.drain();
  }

  /**
   * Sends the calls, once the run has ended. None streams before that, because Anthropic's SDKs
   * complete half of a call's JSON by themselves, and a client would run a call that was cut.
   */
  end(output: Item[]): string {
    this.#closePlaceholder();
    for (const block of output.flatMap(toolUseBlocks)) fill(this.#queue.add(), block);
    return this.#queue.drain();
  }

  #closePlaceholder(): void {
    if (this.#placeholder) this.#placeholder.isClosed = true;
    this.#placeholder = undefined;
  }

  #open(item: Item): BlockSlot[] {
    if (item.type === "message" || item.type === ANTHROPIC_BLOCK) return [this.#queue.add()];
    if (item.type === "web_search_call") return [this.#queue.add(), this.#queue.add()];
    if (item.type !== "reasoning" || this.#display === "none") return [];
    return [this.#queue.add(EMPTY_THINKING)];
  }

  #close(item: Item, slots: BlockSlot[]): void {
    const blocks = serverBlocks(item);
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

  #slotAt({ output_index }: { output_index: number }): BlockSlot | undefined {
    return this.#slots.get(output_index)?.[0];
  }
}

/** Puts a whole block in a slot. Clients read a call's input only from its deltas. */
function fill(slot: BlockSlot, block: ReplyBlock): void {
  slot.block = block.input ? { ...block, input: "{}" } : block;
  if (block.input) {
    slot.deltas.push(JSON.stringify({ type: "input_json_delta", partial_json: block.input }));
  }
  slot.isClosed = true;
}
