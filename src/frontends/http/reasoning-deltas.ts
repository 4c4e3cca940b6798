import type { TextDeltaEvent } from "../../protocol/events.ts";

/**
 * Makes one text of an item's reasoning, for an API that has no summaries. An item may have both its
 * reasoning and a summary of that, and only the one that comes first is used.
 */
export class ReasoningDeltas {
  #last: TextDeltaEvent | undefined;

  /** The text that a delta adds, which may be none. */
  textOf(event: TextDeltaEvent): string {
    const last = this.#last?.output_index === event.output_index ? this.#last : event;
    if (last.type !== event.type) return "";
    this.#last = event;
    return last.summary_index === event.summary_index ? event.delta : `\n\n${event.delta}`;
  }
}
