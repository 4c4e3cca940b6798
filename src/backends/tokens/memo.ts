/** Keeps the result of one load until its key changes or its life ends. A failure is not kept. */
export class Memo<Value> {
  readonly #lifeMs: number;
  #kept: { key: string; value: Promise<Value>; endsAt: number } | undefined;

  constructor(lifeMs = Number.POSITIVE_INFINITY) {
    this.#lifeMs = lifeMs;
  }

  get(key: string, load: () => Promise<Value>): Promise<Value> {
    const now = performance.now();
    if (this.#kept?.key === key && now < this.#kept.endsAt) return this.#kept.value;

    const kept = { key, value: load(), endsAt: now + this.#lifeMs };
    this.#kept = kept;
    kept.value.catch(() => {
      if (this.#kept === kept) this.#kept = undefined;
    });
    return kept.value;
  }
}
