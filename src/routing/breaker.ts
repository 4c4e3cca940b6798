import type { FailoverSettings } from "./settings.ts";

/**
 * A circuit breaker. It opens after consecutive failures, and then admits one trial request in each
 * cool-down. If all the failures were one tenant's, its prompts may be the cause, so the breaker
 * still admits other tenants.
 */
export class Breaker {
  readonly #threshold: number;
  readonly #cooldownMs: number;
  #failures = 0;
  #onlyTenant: string | undefined;
  #trialAt = 0;

  constructor({
    breaker_failures,
    breaker_cooldown,
  }: Pick<FailoverSettings, "breaker_failures" | "breaker_cooldown">) {
    this.#threshold = breaker_failures;
    this.#cooldownMs = breaker_cooldown * 1000;
  }

  get isOpen(): boolean {
    return this.#failures >= this.#threshold;
  }

  admits(tenant: string): boolean {
    if (!this.isOpen || performance.now() >= this.#trialAt) return true;
    return this.#onlyTenant !== undefined && this.#onlyTenant !== tenant;
  }

  began(): void {
    if (this.isOpen) this.#coolDown();
  }

  succeeded(): void {
    this.#failures = 0;
  }

  failed(tenant: string): void {
    this.#onlyTenant = this.#failures === 0 || this.#onlyTenant === tenant ? tenant : undefined;
    this.#failures++;
    this.#coolDown();
  }

  #coolDown(): void {
    this.#trialAt = performance.now() + this.#cooldownMs;
  }
}
