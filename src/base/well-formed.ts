/** An escaped backslash, a whole pair of surrogates, or, captured, half of one. */
const ESCAPES = /\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|(\\ud[89a-f][\da-f]{2})/gi;

/**
 * Replaces the half characters in JSON text. Clients make them by cutting a tool's output to a
 * length, and engines refuse the whole request over one, in every later turn too.
 */
export function wellFormed(json: string): string {
  if (!json.includes("\\u") || !/\\u[dD]/.test(json)) return json;
  return json.replace(ESCAPES, (whole, half: string | undefined) => (half ? "\\ufffd" : whole));
}
