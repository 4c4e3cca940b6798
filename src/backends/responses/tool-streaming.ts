const MISMATCH_LIMIT = 3;
const WINDOW_MS = 10 * 60_000;
const COOLDOWN_MS = 60 * 60_000;

/**
 * Turns streaming off for an hour, for requests with tools, when an upstream's streams keep
 * contradicting their terminal responses. An unstreamed reply states each call only once, so it
 * cannot contradict itself.
 */
export class ToolStreaming {
  readonly #changed: (isStreaming: boolean) => void;
  #mismatches: number[] = [];
  #isOn = true;

  constructor(changed: (isStreaming: boolean) => void) {
    this.#changed = changed;
  }

  get isOn(): boolean {
    return this.#isOn;
  }

  noteMismatch(): void {
    const now = Date.now();
    this.#mismatches = [...this.#mismatches.filter((time) => now - time < WINDOW_MS), now];
    if (!this.#isOn || this.#mismatches.length < MISMATCH_LIMIT) return;

    this.#set(false);
    setTimeout(() => this.#set(true), COOLDOWN_MS).unref();
  }

  #set(isOn: boolean): void {
    this.#isOn = isOn;
    this.#changed(isOn);
  }
}
