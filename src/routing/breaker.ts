import type { Failover } from "./settings.ts";

/** Opens when a worker fails request after request. Then it admits one trial in each cool-down. */
export class Breaker {
  readonly #threshold: number;
  readonly #cooldownMs: number;
  #failures = 0;
  #trialAt = 0;

  constructor({ breaker_failures, breaker_cooldown }: Failover) {
    this.#threshold = breaker_failures;
    this.#cooldownMs = breaker_cooldown * 1000;
  }

  get isOpen(): boolean {
    return this.#failures >= this.#threshold;
  }

  get admits(): boolean {
    return !this.isOpen || performance.now() >= this.#trialAt;
  }

  began(): void {
    if (this.isOpen) this.#coolDown();
  }

  succeeded(): void {
    this.#failures = 0;
  }

  failed(): void {
    this.#failures++;
    this.#coolDown();
  }

  #coolDown(): void {
    this.#trialAt = performance.now() + this.#cooldownMs;
  }
}
