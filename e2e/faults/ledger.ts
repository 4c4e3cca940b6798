export const INVARIANTS = {
  lost: "acknowledged turns lost",
  half: "half-written turns",
  back: "deletions undone",
  stream: "broken streams",
  left: "locks or runs left",
  leak: "leaks",
  reply: "wrong replies",
  twice: "MCP calls made twice",
  died: "deaths under overload",
  starved: "second tenant not served",
  slow: "waits past their bounds",
};

const KEPT_EXAMPLES = 5;
const EXAMPLE_LENGTH = 4000;

/** What the clients asked and were told, what befell them, and what must not have happened. */
export class Ledger {
  /** Every turn that was asked for. A turn's key is its place here. */
  turns = [];
  /** The turns of each conversation, in order. */
  conversations = new Map();
  /** Every deletion that was asked for: its `path`, and whether it `isAcknowledged`. */
  deletions = [];
  /** The sessions that have deleted something, and whose last response must still hold it all. */
  heirs = [];
  /** The ids of what the audit has found deleted. */
  gone = new Set();
  violations = [];
  #counts = new Map();

  get keptConversations() {
    return [...this.conversations].filter(([id]) => !this.gone.has(id));
  }

  count(name, amount = 1) {
    this.#counts.set(name, this.countOf(name) + amount);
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
