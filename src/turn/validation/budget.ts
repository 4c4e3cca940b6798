import { JsonNesting } from "../../base/json.ts";

/** A step is about as much work as checking one keyword against one value. */
const INLINE_STEPS = 20_000;
const CHARACTERS_PER_STEP = 64;

export class TooCostly extends Error {}

/** The steps that it takes to apply one keyword to every value in a JSON text. */
export function weightOf(text: string): number {
  return 1 + new JsonNesting().feed(text).values + text.length / CHARACTERS_PER_STEP;
}

/**
 * Inline work cannot be interrupted, so it is paid for before it is done. The worker thread has
 * time limits instead, and its budget never runs out.
 */
export class Budget {
  readonly isInline: boolean;
  #steps = INLINE_STEPS;

  constructor(place: "inline" | "worker") {
    this.isInline = place === "inline";
  }

  spend(steps: number): void {
    this.#steps -= steps;
    if (this.isInline && this.#steps < 0) throw new TooCostly();
  }
}

/**
 * Returns false if the work could not be done. The validator throws a RangeError if a value is too
 * deep for the stack, a SyntaxError if V8 finds a pattern too large, and a URIError if the name of
 * a field holds half of a surrogate pair.
 */
export function finishesInBudget(work: () => void): boolean {
  try {
    work();
    return true;
  } catch (error) {
    const expected = [TooCostly, RangeError, SyntaxError, URIError];
    if (expected.some((kind) => error instanceof kind)) return false;
    throw error;
  }
}
