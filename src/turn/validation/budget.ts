/** A step is about as much work as checking one keyword against one value. */
const LIMITS = {
  main: { steps: 20_000, depth: 200 },
  worker: { steps: 3_000_000, depth: 2_000 },
};

/** One step pays for this many characters in a native operation, such as comparing two strings. */
const CHARACTERS_PER_STEP = 64;

class BudgetExceeded extends Error {}

/** Counts the work of one reply's checks, and stops them when they have done too much. */
export class Budget {
  readonly thread: keyof typeof LIMITS;
  readonly #maxDepth: number;
  #steps: number;

  constructor(thread: keyof typeof LIMITS) {
    this.thread = thread;
    this.#steps = LIMITS[thread].steps;
    this.#maxDepth = LIMITS[thread].depth;
  }

  /**
   * Work is paid for before it is done, except for listing an object's keys, whose number is not
   * known before. A budget that is overdrawn stays so, and such work cannot be repeated.
   */
  spend(steps: number): void {
    this.#steps -= steps;
    if (this.#steps < 0) this.giveUp();
  }

  spendOnText(text: string): void {
    this.spend(1 + Math.floor(text.length / CHARACTERS_PER_STEP));
  }

  /** Pays for one step of a recursion, which must not go deep enough to fill the stack. */
  descend(depth: number): void {
    if (depth > this.#maxDepth) this.giveUp();
    this.spend(1);
  }

  giveUp(): never {
    throw new BudgetExceeded();
  }

  /** Runs work that spends from this budget. Returns false if the work was stopped. */
  covers(work: () => void): boolean {
    if (this.#steps <= 0) return false;
    try {
      work();
      return true;
    } catch (error) {
      // A pattern that repeats a group over a long text can fill the stack, which is a RangeError.
      if (error instanceof BudgetExceeded || error instanceof RangeError) return false;
      throw error;
    }
  }
}
