import * as z from "zod";
import { isJsonObject, type JsonObject } from "../../base/json.ts";

// The kinds of column that the rows of an export share.

export const seq = z.int().positive();
export const name = z.string().regex(/^[^\0\p{Cs}]+$/u, "expected text without NUL characters");
export const object = z.custom<JsonObject>(isJsonObject, "expected an object");

/** JSON that an export embeds, and that the database holds as text. */
export function embedded(schema: z.ZodType = object) {
  return schema.transform((value) => JSON.stringify(value));
}
