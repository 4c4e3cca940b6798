import { createHash } from "node:crypto";
import { type FailureKind, WorkerError } from "../backends/failures/worker-error.ts";
import type { WorkerConnection } from "../backends/protocol-definition.ts";
import { messageOf } from "../protocol/errors.ts";
import type { WorkerStatus } from "../turn/observer.ts";
import { Breaker } from "./breaker.ts";
import type { FailoverSettings } from "./settings.ts";

type WorkerState = WorkerStatus["state"];

/** One engine process, with its health, load and models as this replica sees them. */
export class Worker {
  readonly id: string;
  /** The worker's URL without its query, which may hold a key. */
  readonly label: string;
  readonly connection: WorkerConnection;
  /** How many requests this replica has running on the worker. */
  load = 0;
  /** The worker's latest failure, which explains a state other than `up`. */
  lastError = "";
  /**
   * The attempts that have no output yet and could fail over. They are aborted if the worker dies.
   */
  readonly waiting = new Set<AbortController>();
  readonly #breaker: Breaker;
  readonly #checksToDown: number;
  readonly #onChange: (worker: Worker) => void;
  #models: Set<string> | undefined;
  #failedChecks = 0;
  #isSuspect = false;
  #checking: Promise<void> | undefined;
  #checkedAt = Number.NEGATIVE_INFINITY;

  constructor(
    label: string,
    connection: WorkerConnection,
    failover: FailoverSettings,
    onChange: (worker: Worker) => void,
  ) {
    this.id = createHash("sha256").update(label).digest("base64url").slice(0, 8);
    this.label = label;
    this.connection = connection;
    this.#breaker = new Breaker(failover);
    this.#checksToDown = failover.health_failures;
    this.#onChange = onChange;
  }

  get state(): WorkerState {
    if (this.#failedChecks >= this.#checksToDown) return "down";
    return this.#isSuspect || this.#breaker.isOpen ? "failing" : "up";
  }

  /** The models that the worker listed last, or undefined if it has never listed any. */
  get models(): ReadonlySet<string> | undefined {
    return this.#models;
  }

  /** Asks the worker for its models. If it fails or lists none, the last list is kept. */
  async refreshModels(): Promise<void> {
    const names = await this.connection.backend.listModels();
    if (names.length > 0) this.#models = new Set(names);
  }

  isAvailableTo(tenant: string): boolean {
    return !this.#isSuspect && this.#breaker.admits(tenant);
  }

  /** Whether the worker responded when it was last checked or used. */
  get isResponsive(): boolean {
    return !this.#isSuspect;
  }

  /** Copies the health of the same worker from before a reload. */
  inherit(previous: Worker): void {
    this.lastError = previous.lastError;
    this.#failedChecks = previous.#failedChecks;
    this.#isSuspect = previous.#isSuspect;
  }

  /** Runs a request on the worker. It counts towards the load, and a success closes the breaker. */
  async track<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#breaker.began();
    this.load++;
    try {
      const result = await work();
      this.#update(() => {
        this.#breaker.succeeded();
        this.#markHealthy();
      });
      return result;
    } finally {
      this.load--;
    }
  }

  failed(kind: FailureKind, tenant: string, message: string): void {
    if (kind === "busy" || kind === "too_large") return;
    this.lastError = message;
    this.#update(() => {
      // A health check shows when a worker is reachable again, but not when it can generate again.
      // So other failures go to the circuit breaker.
      if (kind === "unreachable") this.#isSuspect = true;
      else this.#breaker.failed(tenant);
    });
  }

  /** Checks the worker's health, unless that was done within `maxAgeMs`. It never rejects. */
  async check(maxAgeMs = 0): Promise<void> {
    if (!this.#checking && performance.now() - this.#checkedAt < maxAgeMs) return;

    this.#checking ??= this.connection.backend
      .checkHealth()
      .then(
        () => this.#update(() => this.#markHealthy()),
        (error) => this.#update(() => this.#recordFailedCheck(error)),
      )
      .finally(() => {
        this.#checking = undefined;
        this.#checkedAt = performance.now();
      });
    await this.#checking;
  }

  #markHealthy(): void {
    this.#failedChecks = 0;
    this.#isSuspect = false;
  }

  #recordFailedCheck(error: unknown): void {
    this.lastError = messageOf(error);
    this.#failedChecks++;
    this.#isSuspect = true;

    // A machine that has frozen or lost power closes no connection, so its attempts must be
    // aborted. One that answers its checks with an error is alive, and may still finish them.
    const isUnresponsive =
      error instanceof WorkerError && /^(silent|unreachable)$/.test(error.failureKind);
    if (this.state !== "down" || !isUnresponsive) return;
    const death = new WorkerError("unreachable", "upstreamFailed", this.lastError);
    for (const attempt of this.waiting) attempt.abort(death);
  }

  #update(change: () => void): void {
    const before = this.state;
    change();
    if (this.state !== before) this.#onChange(this);
  }
}
