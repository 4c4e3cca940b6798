import type { Sampling } from "../../../../formats/sampling.ts";
import { ApiError } from "../../../../protocol/errors.ts";

export const MAX_INT32 = 2 ** 31 - 1;

interface Range {
  option: keyof Sampling;
  min: number;
  max: number;
  isInteger?: boolean;
}

/** What the 32-bit fields can hold, and a sampler can compute with. */
const RANGES: Range[] = [
  { option: "temperature", min: 0, max: 1e6 },
  { option: "top_p", min: 0, max: 1 },
  { option: "top_k", min: -1, max: MAX_INT32, isInteger: true },
  { option: "min_p", min: 0, max: 1 },
  { option: "frequency_penalty", min: -2, max: 2 },
  { option: "presence_penalty", min: -2, max: 2 },
  { option: "repetition_penalty", min: 1e-6, max: 1e6 },
  { option: "seed", min: -MAX_INT32 - 1, max: MAX_INT32, isInteger: true },
];

/**
 * Refuses an option that is out of range, wherever it was set. Protobuf would wrap or round it in
 * silence, and over gRPC SGLang passes it to its sampler unchecked.
 */
export function checkRanges(sampling: Sampling, upstream: string): void {
  for (const { option, min, max, isInteger } of RANGES) {
    const value = sampling[option];
    if (value === undefined) continue;
    if (value >= min && value <= max && (!isInteger || Number.isInteger(value))) continue;

    const range = `${isInteger ? "an integer" : "a number"} from ${min} to ${max}`;
    const message = `Invalid '${option}': upstream '${upstream}' takes ${range}, and not ${value}.`;
    throw new ApiError("invalidValue", message, { param: option });
  }
}
