import { ApiError } from "../protocol/errors.ts";
import type { ResponseEvent } from "../protocol/events.ts";
import { type MemoryAccount, sizeOfValue } from "./memory.ts";

/** The account is told in steps of this size, so that a token costs only an addition. */
const STEP_BYTES = 16 * 1024;

/** An output may reach this size however small the budget is. */
const MIN_LIMIT_BYTES = 4 * 1024 * 1024;

/**
 * Returns a function that counts a response's output against the memory budget, event by event. It
 * throws if the output is too large, or the budget far overdrawn. Log probabilities can cause either.
 */
export function outputCounter(memory: MemoryAccount) {
  const maxBytes = Math.max(memory.maxBytes, MIN_LIMIT_BYTES);
  let uncounted = 0;
  let total = 0;

  function grow(bytes: number): void {
    total += bytes;
    if (total > maxBytes) {
      const message =
        `The output takes more than ${maxBytes} bytes of memory. Ask for fewer tokens or ` +
        "log probabilities, or raise limits.memory_bytes.";
      throw new ApiError("limitExceeded", message);
    }
    if (!memory.tryCharge(bytes)) throw memory.refuse("this output");
  }

  return (event: ResponseEvent): void => {
    if ("delta" in event && typeof event.delta === "string") {
      const logprobs = "logprobs" in event ? event.logprobs : undefined;
      uncounted += sizeOfValue(event.delta);
      if (Array.isArray(logprobs) && logprobs.length > 0) uncounted += sizeOfValue(logprobs);
      if (uncounted < STEP_BYTES) return;
      grow(uncounted);
      uncounted = 0;
    } else if (event.type === "response.output_item.done" && "result" in event.item) {
      // Such an item, as a generated image is, comes whole and not in deltas.
      memory.charge(sizeOfValue(event.item.result));
    }
  };
}
