import { estimateLength } from "../base/long-json.ts";
import { ApiError, overloaded } from "../protocol/errors.ts";
import type { ResponseEvent } from "../protocol/events.ts";
import type { TurnDependencies } from "./ports.ts";

/** The account is told in steps of this size, so that a token costs only an addition. */
const STEP_BYTES = 16 * 1024;

/** A reply of this size has room however full the budget is, so ordinary streams always go on. */
const ASSURED_BYTES = 4 * 1024 * 1024;

/**
 * Returns a function that counts a response's output against the memory budget, event by event. It
 * throws if a very large output finds no room. With log probabilities, a client can ask for one.
 */
export function outputCounter({ memory, observe }: Pick<TurnDependencies, "memory" | "observe">) {
  let uncounted = 0;
  let total = 0;

  function grow(bytes: number): void {
    total += bytes;
    if (total <= ASSURED_BYTES) {
      memory.charge(bytes);
    } else if (total > memory.maxBytes) {
      const message =
        `The output takes more than ${memory.maxBytes} bytes of memory. Ask for fewer tokens or ` +
        "log probabilities, or raise limits.memory_bytes.";
      throw new ApiError("limitExceeded", message);
    } else if (!memory.tryReserve(bytes)) {
      observe({ type: "request_shed", reason: "memory" });
      throw overloaded("has no memory to spare for this output");
    }
  }

  return (event: ResponseEvent): void => {
    if ("delta" in event && typeof event.delta === "string") {
      const logprobs = "logprobs" in event ? event.logprobs : undefined;
      uncounted += event.delta.length;
      if (Array.isArray(logprobs) && logprobs.length > 0) uncounted += estimateLength(logprobs);
      if (uncounted < STEP_BYTES) return;
      grow(uncounted);
      uncounted = 0;
    } else if (event.type === "response.output_item.done" && "result" in event.item) {
      // Such an item, as a generated image is, comes whole and not in deltas.
      memory.charge(estimateLength(event.item.result));
    }
  };
}
