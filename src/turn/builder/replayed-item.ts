import {
  type OutputItemEvent,
  type ResponseEvent,
  STREAMED_FIELDS,
} from "../../protocol/events.ts";
import type { Item } from "../../protocol/items.ts";
import type { ItemSlot } from "./draft.ts";
import { itemEvent } from "./draft.ts";
import { PartList } from "./part-list.ts";

/** An output item, put together again from its events. */
export class ReplayedItem {
  readonly #slot: ItemSlot;
  readonly #content: PartList;
  readonly #summary: PartList;
  #item: Item;
  #input = "";
  /** For a hosted call, the field that holds `#input`. */
  #inputField: string | undefined;
  #isDone = false;
  /**
   * Collects the closing events. It is undefined during the replay, whose events were already sent.
   */
  #closing: ResponseEvent[] | undefined;

  constructor({ output_index: index, item }: OutputItemEvent) {
    this.#item = item;
    this.#slot = { index, native: { origin: "" }, emit: (event) => this.#closing?.push(event) };
    this.#content = new PartList(this.#slot, item.id, "content");
    this.#summary = new PartList(this.#slot, item.id, "summary");
  }

  replay(event: ResponseEvent): void {
    const list = "summary_index" in event ? this.#summary : this.#content;

    switch (event.type) {
      case "response.content_part.added":
      case "response.reasoning_summary_part.added":
        list.start(event.part.type);
        break;
      case "response.output_text.delta":
        list.write("output_text", event.delta, event.logprobs);
        break;
      case "response.refusal.delta":
        list.write("refusal", event.delta, event.logprobs);
        break;
      case "response.reasoning_text.delta":
        list.write("reasoning_text", event.delta, event.logprobs);
        break;
      case "response.reasoning_summary_text.delta":
        list.write("summary_text", event.delta, event.logprobs);
        break;
      case "response.output_text.annotation.added":
        list.annotate(event.annotation);
        break;
      case "response.content_part.done":
      case "response.reasoning_summary_part.done":
        list.close();
        break;
      case "response.function_call_arguments.delta":
      case "response.custom_tool_call_input.delta":
      case "response.mcp_call_arguments.delta":
      case "response.code_interpreter_call_code.delta":
        this.#input += event.delta;
        this.#inputField = STREAMED_FIELDS.get(event.type);
        break;
      case "response.output_item.done":
        this.#item = event.item;
        this.#isDone = true;
        break;
    }
  }

  /**
   * Returns the item as far as it came, and its closing events. A call gets none, or it would run.
   */
  cut(): { item: Item; events: ResponseEvent[] } {
    if (this.#isDone) return { item: this.#item, events: [] };

    const events: ResponseEvent[] = [];
    const item = this.#unfinished();
    if (item.type === "message" || item.type === "reasoning") {
      this.#closing = events;
      this.#content.close();
      this.#summary.close();
      events.push(itemEvent(this.#slot, "done", item));
    }
    return { item, events };
  }

  #unfinished(): Item {
    const item = this.#item;
    const status = "incomplete";

    switch (item.type) {
      case "message":
        return { ...item, status, content: this.#content.messageParts() };
      case "reasoning": {
        const summary = this.#summary.reasoningParts();
        return { ...item, status, summary, content: this.#content.reasoningParts() };
      }
      case "function_call":
        return { ...item, status, arguments: this.#input };
      case "custom_tool_call":
        return { ...item, status, input: this.#input };
      default:
        return { ...item, status, ...(this.#inputField && { [this.#inputField]: this.#input }) };
    }
  }
}
