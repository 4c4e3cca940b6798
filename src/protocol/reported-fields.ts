import * as z from "zod";
import { isJsonObject, type JsonObject } from "../base/json.ts";
import { jsonObject, lenient } from "../base/zod-schemas.ts";

/** The fields of a response that only a Responses upstream can fill. They are passed on as they are. */
export const reportedFields = z.object({
  access_programs: lenient(jsonObject),
  image: lenient(jsonObject),
  moderation: lenient(jsonObject),
  prompt_cache_diagnostics: lenient(jsonObject),
  prompt_cache_options: lenient(jsonObject),
  tool_usage: lenient(jsonObject),
});

export type ReportedFields = z.output<typeof reportedFields>;

/**
 * Combines what two model calls reported. Tool usage is summed, and for the rest the later wins.
 */
export function addReported(
  earlier: ReportedFields = {},
  later: ReportedFields = {},
): ReportedFields {
  const [one, other] = [earlier.tool_usage, later.tool_usage];
  return {
    ...earlier,
    ...later,
    tool_usage: one && other ? addCounts(one, other) : (one ?? other),
  };
}

function addCounts(one: JsonObject, other: JsonObject): JsonObject {
  const sums = Object.entries(other).map(([name, value]) => {
    const before = one[name];
    if (typeof before === "number" && typeof value === "number") return [name, before + value];
    return [name, isJsonObject(before) && isJsonObject(value) ? addCounts(before, value) : value];
  });
  return { ...one, ...Object.fromEntries(sums) };
}
