import { toFinding } from "../finding.ts";
import type { Outcome, ReportedFinding } from "../outcome.ts";
import type { Rule } from "../rules.ts";
import type { Answer, Endpoint, HttpRequest } from "./endpoint.ts";
import { SavedExchanges } from "./saved-exchanges.ts";

export type Verdict = Pick<Outcome, "wasShown" | "detail">;

export const shown = (detail: string): Verdict => ({ wasShown: true, detail });
export const notShown = (detail: string): Verdict => ({ wasShown: false, detail });

/** Ends a probe that cannot go on. */
export class Halt extends Error {}

/** Runs probes one after another, and gathers what each finds. */
export class Session {
  readonly endpoint: Endpoint;
  readonly model: string;
  readonly outcomes: Outcome[] = [];
  readonly #onOutcome: (outcome: Outcome) => void;
  readonly #saved: SavedExchanges | undefined;
  #probe = "";
  #findings: ReportedFinding[] = [];
  #file: string | undefined;
  #sent = 0;

  constructor(endpoint: Endpoint, model: string, onOutcome: (outcome: Outcome) => void) {
    const { folder } = endpoint.target;

    this.endpoint = endpoint;
    this.model = model;
    this.#onOutcome = onOutcome;
    this.#saved = folder ? new SavedExchanges(folder, endpoint.hideExactly) : undefined;
  }

  /** Whether only one request has been sent, so that nothing is known to work yet. */
  get isAtFirstAnswer(): boolean {
    return this.#sent === 1;
  }

  async run(name: string, probe: () => Promise<Verdict> | Verdict): Promise<void> {
    this.#probe = name;
    this.#findings = [];

    let verdict: Verdict;
    try {
      verdict = await probe();
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
      verdict = notShown(error.message);
    }

    const detail = this.endpoint.hide(verdict.detail);
    const outcome = { ...verdict, name, detail, notes: [], findings: this.#findings };
    this.outcomes.push(outcome);
    this.#onOutcome(outcome);
  }

  async send(request: HttpRequest): Promise<Answer> {
    const answer = await this.endpoint.send(request);

    this.#sent++;
    this.#file = this.#saved?.save(this.#probe, request, answer);
    return answer;
  }

  /** Adds a finding about the last exchange. Its line counts only where the reply was saved. */
  add({ line, message, ...finding }: ReportedFinding): void {
    const file = this.#file;

    this.#findings.push({
      ...finding,
      message: this.endpoint.hide(message),
      file,
      line: file ? line : undefined,
    });
  }

  report(rule: Rule, message: string): void {
    this.add({ ...toFinding(rule, 0, message), event: undefined });
  }

  /** Reports a finding that ends the probe. */
  halt(rule: Rule, message: string, detail: string): Halt {
    this.report(rule, message);
    return new Halt(detail);
  }

  /** Ends the probe unless the answer came to its end, and tells something about the request. */
  expectAnswer({ status, breach }: Answer): void {
    if (breach) {
      throw this.halt(
        "reply-ends",
        `expected a whole reply, but ${breach}`,
        "the reply did not end",
      );
    }
    if (status === 429) throw new Halt("the server is limiting requests (429)");
  }
}
