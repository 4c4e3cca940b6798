import { HEADER_NAME } from "../../../base/headers.ts";
import { isJsonObject, type JsonObject } from "../../../base/json.ts";

/** The error of a server that has not run a call, because these headers were missing or wrong. */
export const HEADER_MISMATCH = -32_020;

/** Printable ASCII without a space at either end, and not like a value that has been encoded. */
const PLAIN_VALUE = /^(?!=\?base64\?)(?! )[ -~]+(?<! )$/;

/**
 * From revision 2026-07-28 on, a tool's schema may mark arguments with `x-mcp-header`. A call over
 * HTTP must repeat those in headers.
 */
export function argumentHeaders(schema: unknown, given: JsonObject): [string, string][] {
  const properties = isJsonObject(schema) && schema.properties;
  if (!isJsonObject(properties)) return [];

  return Object.entries(given).flatMap(([argument, value]): [string, string][] => {
    const property = properties[argument];
    if (isJsonObject(value)) return argumentHeaders(property, value);
    const name = isJsonObject(property) && property["x-mcp-header"];
    if (typeof name !== "string" || !HEADER_NAME.test(name) || typeof value === "object") return [];

    const text = String(value);
    const sent = PLAIN_VALUE.test(text)
      ? text
      : `=?base64?${Buffer.from(text).toString("base64")}?=`;
    return [[`mcp-param-${name}`, sent]];
  });
}
