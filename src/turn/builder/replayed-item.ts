import * as z from "zod";
import type { Logprob } from "../../protocol/content.ts";
import type { EventFields } from "../../protocol/events.ts";
import type { Item } from "../../protocol/items.ts";
import { isJsonObject, type JsonObject } from "../../protocol/json.ts";
import type { PartKind } from "../backend.ts";
import { emitItem, type Slot } from "./draft.ts";
import { PartList } from "./part-list.ts";

// The builder wrote these events, so an object in one is what its place says it is.
const itemEvent = z.object({ output_index: z.int(), item: z.custom<Item>(isJsonObject) });
const partEvent = z.object({ part: z.custom<{ type: PartKind }>(isJsonObject) });
const annotationEvent = z.object({ annotation: z.custom<JsonObject>(isJsonObject) });
const deltaEvent = z.object({
  delta: z.string(),
  logprobs: z.custom<Logprob[]>(Array.isArray).optional(),
});

/** An output item, put together again from its events. */
export class ReplayedItem {
  readonly #slot: Slot;
  readonly #content: PartList;
  readonly #summary: PartList;
  #item: Item;
  #input = "";
  #isDone = false;
  /** Undefined during the replay, whose events have all been sent before. */
  #closing: EventFields[] | undefined;

  constructor(added: EventFields) {
    const { output_index: index, item } = itemEvent.parse(added);
    this.#item = item;
    this.#slot = { index, native: { origin: "" }, emit: (event) => this.#closing?.push(event) };
    this.#content = new PartList(this.#slot, item.id, "content");
    this.#summary = new PartList(this.#slot, item.id, "summary");
  }

  replay(event: EventFields): void {
    const list = "summary_index" in event ? this.#summary : this.#content;

    switch (event.type) {
      case "response.content_part.added":
      case "response.reasoning_summary_part.added":
        list.start(partEvent.parse(event).part.type);
        break;
      case "response.output_text.delta":
        write(list, "output_text", event);
        break;
      case "response.refusal.delta":
        write(list, "refusal", event);
        break;
      case "response.reasoning_text.delta":
        write(list, "reasoning_text", event);
        break;
      case "response.reasoning_summary_text.delta":
        write(list, "summary_text", event);
        break;
      case "response.output_text.annotation.added":
        list.annotate(annotationEvent.parse(event).annotation);
        break;
      case "response.content_part.done":
      case "response.reasoning_summary_part.done":
        list.close();
        break;
      case "response.function_call_arguments.delta":
      case "response.custom_tool_call_input.delta":
      case "response.mcp_call_arguments.delta":
        this.#input += deltaEvent.parse(event).delta;
        break;
      case "response.output_item.done":
        this.#item = itemEvent.parse(event).item;
        this.#isDone = true;
        break;
    }
  }

  /** The item as far as it came, and the events that close it. A call gets none, or it would run. */
  cut(): { item: Item; events: EventFields[] } {
    if (this.#isDone) return { item: this.#item, events: [] };

    const events: EventFields[] = [];
    const item = this.#unfinished();
    if (item.type === "message" || item.type === "reasoning") {
      this.#closing = events;
      this.#content.close();
      this.#summary.close();
      emitItem(this.#slot, "done", item);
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
        return { ...item, status, ...(this.#input && { arguments: this.#input }) };
    }
  }
}

function write(list: PartList, kind: PartKind, event: EventFields): void {
  const { delta, logprobs } = deltaEvent.parse(event);
  list.write(kind, delta, logprobs);
}
