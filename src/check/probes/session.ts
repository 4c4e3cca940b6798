import { toFinding } from "../report/finding.ts";
import type { CheckOutcome, ReportedFinding } from "../report/outcome.ts";
import type { Rule } from "../rules/catalogue.ts";
import type { Endpoint, HttpRequest, ProbeReply } from "./endpoint.ts";
import { SavedExchanges } from "./saved-exchanges.ts";

export type Verdict = Pick<CheckOutcome, "isConclusive" | "detail">;

export const conclusive = (detail: string): Verdict => ({ isConclusive: true, detail });
export const inconclusive = (detail: string): Verdict => ({ isConclusive: false, detail });

/** Thrown to end a probe that cannot continue. The session then runs the next probe. */
export class ProbeAborted extends Error {}

/** Runs probes one after another, and gathers what each finds. */
export class ProbeSession {
  readonly endpoint: Endpoint;
  readonly model: string;
  readonly outcomes: CheckOutcome[] = [];
  readonly #onOutcome: (outcome: CheckOutcome) => void;
  readonly #saved: SavedExchanges | undefined;
  #probe = "";
  #findings: ReportedFinding[] = [];
  #notes: string[] = [];
  #file: string | undefined;
  #sent = 0;

  constructor(endpoint: Endpoint, model: string, onOutcome: (outcome: CheckOutcome) => void) {
    const { folder } = endpoint.target;

    this.endpoint = endpoint;
    this.model = model;
    this.#onOutcome = onOutcome;
    this.#saved = folder ? new SavedExchanges(folder, endpoint.redactExactly) : undefined;
  }

  /** Whether exactly one request has been sent, so that nothing is known to work yet. */
  get isAtFirstReply(): boolean {
    return this.#sent === 1;
  }

  async run(name: string, probe: () => Promise<Verdict> | Verdict): Promise<void> {
    this.#probe = name;
    this.#findings = [];
    this.#notes = [];

    let verdict: Verdict;
    try {
      verdict = await probe();
    } catch (error) {
      if (!(error instanceof ProbeAborted)) throw error;
      verdict = inconclusive(error.message);
    }

    const detail = this.endpoint.redact(verdict.detail);
    const outcome = { ...verdict, name, detail, notes: this.#notes, findings: this.#findings };
    this.outcomes.push(outcome);
    this.#onOutcome(outcome);
  }

  async send(request: HttpRequest): Promise<ProbeReply> {
    const reply = await this.endpoint.send(request);

    this.#sent++;
    this.#file = this.#saved?.save(this.#probe, request, reply);
    return reply;
  }

  /**
   * Adds a finding about the last exchange. Its line number is kept only if the reply was saved.
   */
  add({ line, message, ...finding }: ReportedFinding): void {
    const file = this.#file;

    this.#findings.push({
      ...finding,
      message: this.endpoint.redact(message),
      file,
      line: file ? line : undefined,
    });
  }

  /** Adds a note to the row of the running probe, unless it is there already. */
  note(text: string): void {
    if (!this.#notes.includes(text)) this.#notes.push(text);
  }

  report(rule: Rule, message: string, remedy?: string): void {
    this.add({ ...toFinding(rule, 0, message), event: undefined, remedy });
  }

  /** Reports a finding, and returns the error that the caller throws to end the probe. */
  abort(rule: Rule, message: string, detail: string, remedy?: string): ProbeAborted {
    this.report(rule, message, remedy);
    return new ProbeAborted(detail);
  }

  /** Aborts the probe if the reply is incomplete or rate-limited, and so proves nothing. */
  expectReply({ status, interruption }: ProbeReply): void {
    if (interruption) {
      throw this.abort(
        "reply-ends",
        `expected a whole reply, but ${interruption}`,
        "the reply did not end",
      );
    }
    if (status === 429) throw new ProbeAborted("the server is limiting requests (429)");
  }
}
