import * as z from "zod";
import { isJsonObject, type JsonNesting } from "../base/json.ts";
import { ApiError } from "./errors.ts";

export const MIB = 1024 * 1024;

const limit = (defaultValue: number) => z.int().positive().default(defaultValue);

/** The limits of one request, with their defaults. */
export const limitsSchema = z.strictObject({
  body_bytes: limit(32 * MIB),
  json_depth: limit(128),
  json_values: limit(2_000_000),
  json_fields: limit(50_000),
  option_bytes: limit(8 * MIB),
  option_values: limit(200_000),
  tools: limit(25_000),
  content_parts: limit(100_000),
  context_items: limit(50_000),
  history_bytes: limit(64 * MIB),
  append_items: limit(1_000),
  upstream_frame_bytes: limit(32 * MIB),
  upstream_reply_bytes: limit(256 * MIB),
  upstream_reply_items: limit(512),
});

export type Limits = z.output<typeof limitsSchema>;

/** A refusal that names its limit. `problem` is a sentence without its full stop. */
export function pastLimit(problem: string, name: keyof Limits, param?: string): ApiError {
  return new ApiError("limitExceeded", `${problem}. Send less, or raise limits.${name}.`, {
    param,
  });
}

/** Refuses JSON that is too deep or too dense to be parsed. `subject` begins the message. */
export function checkJsonShape(
  { deepest, values }: Pick<JsonNesting, "deepest" | "values">,
  { json_depth, json_values }: Limits,
  subject: string,
  param?: string,
): void {
  if (deepest > json_depth) {
    throw new ApiError(
      "limitExceeded",
      `${subject} nests more than ${json_depth} levels deep. Flatten it, or raise limits.json_depth.`,
      { param },
    );
  }
  if (values > json_values) {
    throw pastLimit(`${subject} has more than ${json_values} values`, "json_values", param);
  }
}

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
