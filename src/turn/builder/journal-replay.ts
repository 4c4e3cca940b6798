import { ApiError } from "../../protocol/errors.ts";
import type { ResponseEvent, StreamEvent } from "../../protocol/events.ts";
import { numberEvents } from "../../protocol/events.ts";
import type { ResponseObject } from "../../protocol/response.ts";
import { failureOf, openingEvents, terminalEvents } from "./lifecycle.ts";
import { ReplayedItem } from "./replayed-item.ts";

export interface EndedRun {
  response: ResponseObject;
  /** The events that end the run's stream. */
  events: StreamEvent[];
}

/**
 * Ends a background response whose builder is in another process, or has died. Clients have seen
 * only the journal, so the output is rebuilt from the journal's events.
 */
export class JournalReplay {
  readonly #response: ResponseObject;
  readonly #items: ReplayedItem[] = [];
  #sequence = 0;

  constructor(response: ResponseObject) {
    this.#response = { ...response, status: "in_progress" };
  }

  replay(event: StreamEvent): void {
    this.#sequence = event.sequence_number + 1;
    if (event.type === "response.output_item.added") this.#items.push(new ReplayedItem(event));
    else if ("output_index" in event) this.#items[event.output_index]?.replay(event);
  }

  fail(error: ApiError): EndedRun {
    return this.#end(failureOf(error), error);
  }

  /**
   * The API has no event for a cancelled response, and if a stream just ends, the OpenAI SDKs
   * return the partial output as if it were whole. So it ends as a failure with the status
   * `cancelled`.
   */
  cancel(): EndedRun {
    const details = { code: "response_cancelled" };
    const error = new ApiError("invalidValue", "The response was cancelled.", details);
    return this.#end({ status: "cancelled" }, error);
  }

  #end(changes: Partial<ResponseObject>, error: ApiError): EndedRun {
    const cut = this.#items.map((item) => item.cut());
    const response = { ...this.#response, ...changes, output: cut.map(({ item }) => item) };
    const events: ResponseEvent[] = [
      ...(this.#sequence === 0 ? openingEvents(this.#response) : []),
      ...cut.flatMap(({ events }) => events),
      ...terminalEvents(response, error),
    ];
    return { response, events: numberEvents(events, this.#sequence) };
  }
}
