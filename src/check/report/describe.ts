import { isJsonObject } from "../../base/json.ts";
import { fitsDepth } from "../json.ts";

const LONGEST_QUOTE = 100;
const LEAD_IN = 30;

/** Quotes a JSON value for a finding's message. */
export function show(value: unknown): string {
  const text = toJson(typeof value === "string" ? value.slice(0, LONGEST_QUOTE) : value);

  return text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text;
}

/** Memoises `toJson`, because many events may conflict with the same large value. */
const serialised = new WeakMap<object, string>();

function toJson(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "missing";

  const text = serialised.get(value) ?? (fitsDepth(value) ? JSON.stringify(value) : "deep JSON");
  serialised.set(value, text);
  return text;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Decides whether `findDifference` ignores a change to an object's field, at any depth. */
export type IgnoreChange = (field: string, before: unknown, after: unknown) => boolean;

interface Difference {
  path: string;
  before: string;
  after: string;
}

/** Finds the first place where two JSON values differ, and quotes both sides of it. */
export function findDifference(
  path: string,
  before: unknown,
  after: unknown,
  ignore?: IgnoreChange,
): Difference | undefined {
  if (before === after) return undefined;

  if (typeof before === "string" && typeof after === "string") {
    const start = Math.max(0, sharedPrefixLength(before, after) - LEAD_IN);
    const quote = (text: string) => show(start === 0 ? text : `…${text.slice(start)}`);

    return { path, before: quote(before), after: quote(after) };
  }

  const children = pairChildren(before, after, ignore);
  if (!children) return { path, before: show(before), after: show(after) };

  for (const [step, childBefore, childAfter] of children) {
    const difference = findDifference(path + step, childBefore, childAfter, ignore);
    if (difference) return difference;
  }

  return undefined;
}

function pairChildren(
  before: unknown,
  after: unknown,
  ignore?: IgnoreChange,
): [string, unknown, unknown][] | undefined {
  if (Array.isArray(before) && Array.isArray(after)) {
    const length = Math.max(before.length, after.length);

    return Array.from({ length }, (_, index) => [`[${index}]`, before[index], after[index]]);
  }

  if (isJsonObject(before) && isJsonObject(after)) {
    return Object.keys({ ...before, ...after })
      .filter((key) => !ignore?.(key, before[key], after[key]))
      .map((key) => [`.${key}`, before[key], after[key]]);
  }

  return undefined;
}

function sharedPrefixLength(first: string, second: string): number {
  let length = 0;
  while (length < first.length && first[length] === second[length]) length++;

  return length;
}
