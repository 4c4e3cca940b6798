import { TooCostly } from "../budget.ts";

/** V8 cannot be interrupted while it compiles, which takes seconds for deeply nested groups. */
const MAX_PATTERN_LENGTH = 2048;
const MAX_GROUP_DEPTH = 12;

/** Returns a form of the pattern that JavaScript compiles, or undefined if there is none. */
export function readPattern(pattern: unknown): string | undefined {
  if (typeof pattern !== "string") return undefined;
  if (pattern.length > MAX_PATTERN_LENGTH || groupDepthOf(pattern) > MAX_GROUP_DEPTH) {
    throw new TooCostly();
  }
  return [pattern, pattern.replace(/\\(.)/gs, withoutNeedlessEscape)].find(compiles);
}

function compiles(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}

function groupDepthOf(pattern: string): number {
  let depth = 0;
  let deepest = 0;
  for (const [token] of pattern.matchAll(/\\.|\[(?:\\.|[^\]\\])*\]?|[()]/gs)) {
    if (token === "(") deepest = Math.max(deepest, ++depth);
    if (token === ")") depth--;
  }
  return deepest;
}

/** Python allows escapes of punctuation that JavaScript refuses in a Unicode pattern. */
function withoutNeedlessEscape(given: string, character: string): string {
  return /[-_ !"#%&',:;<=>@`~]/.test(character)
    ? `\\x${character.charCodeAt(0).toString(16)}`
    : given;
}
