import * as z from "zod";

/** Its message does not quote the value, which may be a secret. */
export const headerValue = z.string().regex(/^[ -~]*$/, "expected one line of ASCII text");

export const HEADER_NAME = /^[\w-]+$/;

/** In one case, a header replaces its namesake when two sets are merged. */
export function lowerCased(headers: Record<string, string>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]),
  );
}
