import type { Budget } from "../budget.ts";
import { compileMetered, type MeteredPattern } from "./metered-pattern.ts";

/** V8 cannot be interrupted while it compiles, which takes seconds for deeply nested groups. */
const MAX_PATTERN_LENGTH = 2048;
const MAX_GROUP_DEPTH = 12;

const MAX_CACHED = 256;
const STEPS_TO_COMPILE_A_CHARACTER = 16;

/** The compiled patterns of this thread. An unreadable one is undefined. */
const cache = new Map<string, MeteredPattern | undefined>();

/** Returns undefined if the pattern cannot be read. */
export function matchesPattern(pattern: string, text: string, budget: Budget): boolean | undefined {
  if (pattern.length > MAX_PATTERN_LENGTH) budget.giveUp();
  budget.spendOnText(pattern);

  const key = budget.thread + pattern;
  if (!cache.has(key)) {
    budget.spend(pattern.length * STEPS_TO_COMPILE_A_CHARACTER);
    if (cache.size >= MAX_CACHED) cache.clear();
    cache.set(key, compile(pattern, budget));
  }
  try {
    return cache.get(key)?.(text, budget);
  } catch (error) {
    // V8 finds that a pattern is too large only when it first runs.
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** V8's own matcher cannot count its steps, so it runs only where it can be interrupted. */
function compile(pattern: string, budget: Budget): MeteredPattern | undefined {
  const isMain = budget.thread === "main";
  // Even parsing a Unicode property takes V8 a long time.
  if (isMain && /\\p/i.test(pattern)) budget.giveUp();
  if (groupDepthOf(pattern) > MAX_GROUP_DEPTH) budget.giveUp();

  let native: RegExp;
  try {
    native = new RegExp(pattern.replace(/\\(.)/gs, withoutNeedlessEscape), "u");
  } catch {
    return undefined;
  }
  if (!isMain) return (text) => native.test(text);
  return compileMetered(native.source) ?? ((_, each) => each.giveUp());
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
