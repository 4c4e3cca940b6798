import * as z from "zod";

/** A header's value. The error message does not quote the value, which may be a secret. */
export const headerValue = z.string().regex(/^[ -~]*$/, "expected one line of ASCII text");

export const HEADER_NAME = /^[\w-]+$/;

/** Lower-cases header names, so that merging two sets of headers overrides instead of repeating. */
export function lowerCaseNames(headers: Record<string, string>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]),
  );
}
