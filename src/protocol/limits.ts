import * as z from "zod";
import { isJsonObject } from "../base/json.ts";
import { ApiError } from "./errors.ts";

export const MIB = 1024 * 1024;

const limit = (defaultValue: number) => z.int().positive().default(defaultValue);

/** The limits of one request, with their defaults. */
export const limitsSchema = z.strictObject({
  body_bytes: limit(32 * MIB),
  json_depth: limit(128),
  json_values: limit(2_000_000),
  context_items: limit(50_000),
  history_bytes: limit(64 * MIB),
  append_items: limit(1_000),
  upstream_frame_bytes: limit(32 * MIB),
  upstream_reply_bytes: limit(256 * MIB),
  upstream_reply_items: limit(512),
});

export type Limits = z.output<typeof limitsSchema>;

type ItemLimit = "context_items" | "append_items";

export function checkItemCount(count: number, limits: Limits, name: ItemLimit, param: string) {
  if (count <= limits[name]) return;
  const way = name === "append_items" ? "Send them in several requests" : "Shorten the history";
  throw new ApiError(
    "limitExceeded",
    `Too many items: ${count}, and the limit is ${limits[name]}. ${way}, or raise limits.${name}.`,
    { param },
  );
}

export function historyTooLarge(limit: number): ApiError {
  return new ApiError(
    "limitExceeded",
    `The stored history is larger than ${limit} bytes. Start anew, or raise limits.history_bytes.`,
    { param: "input" },
  );
}

/** Counts a body's items before they are parsed, so that the refusal is quick. */
export function checkRawItemCount(body: unknown, limits: Limits, name: ItemLimit, field: string) {
  const items = isJsonObject(body) ? body[field] : undefined;
  if (Array.isArray(items)) checkItemCount(items.length, limits, name, field);
}
