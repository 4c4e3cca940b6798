export const INVARIANTS = {
  lost: "acknowledged turns lost",
  half: "half-written turns",
  stream: "broken streams",
  left: "locks or runs left",
  leak: "leaks",
  reply: "wrong replies",
};

const KEPT_EXAMPLES = 5;
const EXAMPLE_LENGTH = 4000;

/** What the clients asked and were told, what befell them, and what must not have happened. */
export class Ledger {
  /** Every turn that was asked for. A turn's key is its place here. */
  turns = [];
  /** The turns of each conversation, in order. */
  conversations = new Map();
  violations = [];
  #counts = new Map();

  count(name) {
    this.#counts.set(name, this.countOf(name) + 1);
  }

  countOf(name) {
    return this.#counts.get(name) ?? 0;
  }

  get counts() {
    const sorted = [...this.#counts].sort(([one], [other]) => one.localeCompare(other));
    return Object.fromEntries(sorted);
  }

  violated(invariant, problem, evidence) {
    const name = INVARIANTS[invariant];
    this.count(name);
    if (this.countOf(name) > KEPT_EXAMPLES) return;
    this.violations.push(
      `${name}: ${problem}: ${JSON.stringify(evidence)}`.slice(0, EXAMPLE_LENGTH),
    );
  }
}
