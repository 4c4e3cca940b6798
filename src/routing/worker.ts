import { createHash } from "node:crypto";
import { type FailureKind, WorkerFault } from "../backends/failures/worker-fault.ts";
import type { Connection } from "../backends/registry.ts";
import { messageOf } from "../protocol/errors.ts";
import type { WorkerStatus } from "../turn/observer.ts";
import { Breaker } from "./breaker.ts";
import type { FailoverSettings } from "./settings.ts";

type WorkerState = WorkerStatus["state"];

/** One engine process, and what this replica knows of it. */
export class Worker {
  readonly id: string;
  /** Its URL without the query, which may hold a key. */
  readonly label: string;
  readonly connection: Connection;
  /** The requests that this replica has running on it. */
  load = 0;
  /** Why it is not up. */
  complaint = "";
  /** Attempts that it has not begun to answer, and that could go elsewhere if it is dead. */
  readonly waiting = new Set<AbortController>();
  readonly #breaker: Breaker;
  readonly #checksToDown: number;
  readonly #changed: (worker: Worker) => void;
  #models: Set<string> | undefined;
  #failedChecks = 0;
  #isInDoubt = false;
  #checking: Promise<void> | undefined;
  #checkedAt = Number.NEGATIVE_INFINITY;

  constructor(
    label: string,
    connection: Connection,
    failover: FailoverSettings,
    changed: (worker: Worker) => void,
  ) {
    this.id = createHash("sha256").update(label).digest("base64url").slice(0, 8);
    this.label = label;
    this.connection = connection;
    this.#breaker = new Breaker(failover);
    this.#checksToDown = failover.health_failures;
    this.#changed = changed;
  }

  get state(): WorkerState {
    if (this.#failedChecks >= this.#checksToDown) return "down";
    return this.#isInDoubt || this.#breaker.isOpen ? "failing" : "up";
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
    return !this.#isInDoubt && this.#breaker.admits(tenant);
  }

  /** Whether it answered when it was last checked or used. */
  get answers(): boolean {
    return !this.#isInDoubt;
  }

  /** Takes over what was known of the same worker before a reload. */
  inherit(former: Worker): void {
    this.complaint = former.complaint;
    this.#failedChecks = former.#failedChecks;
    this.#isInDoubt = former.#isInDoubt;
  }

  async carry<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#breaker.began();
    this.load++;
    try {
      const result = await work();
      this.#update(() => {
        this.#breaker.succeeded();
        this.#clear();
      });
      return result;
    } finally {
      this.load--;
    }
  }

  failed(trouble: FailureKind, tenant: string, complaint: string): void {
    if (trouble === "busy" || trouble === "too_large") return;
    this.complaint = complaint;
    this.#update(() => {
      // A check tells when it can be reached again. It cannot tell when it can generate again.
      if (trouble === "unreachable") this.#isInDoubt = true;
      else this.#breaker.failed(tenant);
    });
  }

  /** Checks its health, unless that was done so recently. It never rejects. */
  async check(maxAgeMs = 0): Promise<void> {
    if (!this.#checking && performance.now() - this.#checkedAt < maxAgeMs) return;

    this.#checking ??= this.connection.backend
      .checkHealth()
      .then(
        () => this.#update(() => this.#clear()),
        (error) => this.#update(() => this.#doubt(error)),
      )
      .finally(() => {
        this.#checking = undefined;
        this.#checkedAt = performance.now();
      });
    await this.#checking;
  }

  #clear(): void {
    this.#failedChecks = 0;
    this.#isInDoubt = false;
  }

  #doubt(error: unknown): void {
    this.complaint = messageOf(error);
    this.#failedChecks++;
    this.#isInDoubt = true;

    // A machine that has frozen or lost its power closes no connection. One that answers its
    // checks with an error is alive, and may yet finish what it has.
    const isMute = error instanceof WorkerFault && /^(silent|unreachable)$/.test(error.trouble);
    if (this.state !== "down" || !isMute) return;
    const death = new WorkerFault("unreachable", "upstreamFailed", this.complaint);
    for (const attempt of this.waiting) attempt.abort(death);
  }

  #update(change: () => void): void {
    const before = this.state;
    change();
    if (this.state !== before) this.#changed(this);
  }
}
