import { ApiError } from "../../protocol/errors.ts";
import { historyTooLarge, MIB } from "../../protocol/limits.ts";

interface LoadSize {
  bytes: number;
  values: number;
}

/** Holds all that one request loads, such as its history and its references, to one limit. */
export class LoadLimit {
  #bytes = 0;
  #values = 0;

  valuesLeft(maxBytes: number): number {
    return maxValuesIn(maxBytes) - this.#values;
  }

  /** Refuses a load that would take the request past the limit. */
  check({ bytes, values }: LoadSize, maxBytes: number): void {
    if (bytes > 0 && this.#bytes + bytes > maxBytes) throw historyTooLarge(maxBytes);
    if (values > 0 && values > this.valuesLeft(maxBytes))
      throw tooManyValues(maxValuesIn(maxBytes));
  }

  add({ bytes, values }: LoadSize): void {
    this.#bytes += bytes;
    this.#values += values;
  }
}

/**
 * Dense JSON takes many times its size once it is parsed, so a limit on bytes also limits values:
 * one for every 32 bytes, and never fewer than the default limit gives, which fit any one body.
 */
function maxValuesIn(maxBytes: number): number {
  return Math.floor(Math.max(maxBytes, 64 * MIB) / 32);
}

function tooManyValues(limit: number): ApiError {
  return new ApiError(
    "limitExceeded",
    `The stored history holds more than ${limit} JSON values. ` +
      "Start anew, or raise limits.history_bytes.",
    { param: "input" },
  );
}
