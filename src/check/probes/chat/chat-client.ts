import { lengthIfCut } from "../../../backends/chat/cut-prompt.ts";
import { renderRequest } from "../../../backends/chat/render-request.ts";
import { UpstreamErrors } from "../../../backends/failures/upstream-errors.ts";
import type { Quirks } from "../../../backends/profile.ts";
import { shapeBody } from "../../../backends/shape-body.ts";
import type { Upstream } from "../../../backends/upstream.ts";
import type { JsonObject } from "../../../base/json.ts";
import { ApiError } from "../../../protocol/errors.ts";
import { parseCreateRequest } from "../../../protocol/request.ts";
import type { ModelCall } from "../../../turn/backend.ts";
import { pairCalls } from "../../../turn/history/pair-calls.ts";
import { UncheckableError } from "../../report/outcome.ts";
import type { ProbeReply } from "../endpoint.ts";
import { describeRefusal, errorBodyOf, explainUnusableServer, isSuccess } from "../refusals.ts";
import type { ProbeSession } from "../session.ts";
import { ReplyChecker } from "./check-replies.ts";
import { EngineSettings } from "./engine-settings.ts";
import { type Completion, LIMITS, readCompletion } from "./read-completion.ts";

/** Most probes only test whether a request is accepted, so they need very little output. */
const FEW_TOKENS = 16;

export interface ChatAttempt {
  reply: ProbeReply;
  /** Absent if the engine refused the request, or if its reply could not be read. */
  completion?: Completion;
  /** The error that the router would raise for such a reply. */
  error?: ApiError;
  /** A description of that error, for the report. */
  errorText?: string;
  /**
   * The prompt's length in characters, if the engine counted too few tokens to have read it all.
   */
  cutLength?: number;
  /** Parses the same reply again with other quirks, without sending a new request. */
  reread(trial: Quirks): Completion | undefined;
}

/** Sends Responses requests to a Chat engine through the router's own renderer and reader. */
export class ChatClient {
  readonly session: ProbeSession;
  readonly settings: EngineSettings;
  readonly #checker: ReplyChecker;

  constructor(session: ProbeSession) {
    this.session = session;
    this.settings = new EngineSettings(session.endpoint.target);
    this.#checker = new ReplyChecker(session);
  }

  /**
   * Sends a request, and aborts the probe unless the engine answers. A refusal counts as an answer.
   */
  async attempt(fields: JsonObject, trial: Quirks = {}): Promise<ChatAttempt> {
    const attempt = await this.send(fields, trial);
    this.session.expectReply(attempt.reply);
    return attempt;
  }

  async send(fields: JsonObject, trial: Quirks = {}): Promise<ChatAttempt> {
    const { session } = this;
    const upstream = this.#upstreamWith(trial);
    const call = await toModelCall({
      model: session.model,
      max_output_tokens: FEW_TOKENS,
      ...fields,
    });
    const request = await renderRequest(call, upstream, () => {});
    const body = shapeBody(request, upstream);
    const reply = await session.send({ method: "POST", path: "chat/completions", body });

    const problem = session.isAtFirstReply && explainUnusableServer(reply);
    if (problem) throw new UncheckableError(problem);

    const read = (other: Quirks) =>
      readReply(reply, call, this.#upstreamWith({ ...trial, ...other }));
    const result = read({});
    // The probe itself reports a reply that the router cannot read, or finds a setting for it.
    if (result.completion) this.#checker.check(body, reply, upstream.profile);

    return {
      ...result,
      reply,
      cutLength: lengthIfCut(request.messages, request.tools, result.completion?.usage),
      reread: (other) => read(other).completion,
    };
  }

  /**
   * Sends a request with the current settings, and if that fails, with each of the trial quirks.
   * The first trial that works is added to the settings. `what` describes the request for the
   * report.
   */
  async attemptWithTrials(what: string, fields: JsonObject, trials: readonly Quirks[]) {
    const first = await this.attempt(fields);
    if (first.completion) return { attempt: first };

    for (const trial of trials) {
      const attempt = await this.attempt(fields, trial);
      if (!attempt.completion) continue;

      this.settings.addQuirks(trial, `Without this, ${what} got: ${first.errorText}`);
      return { attempt, trial };
    }
    return { attempt: first };
  }

  /** Returns the attempt's completion. If there is none, reports a fault and aborts the probe. */
  expectServed(what: string, { completion, errorText }: ChatAttempt): Completion {
    if (completion) return completion;

    const message = `expected an answer to ${what}, got: ${errorText}`;
    throw this.session.abort("request-served", message, `no setting gets ${what} through`);
  }

  #upstreamWith(trial: Quirks): Upstream {
    return { ...this.session.endpoint.target.upstream, profile: this.settings.with(trial) };
  }
}

export function describeQuirks({ fields, ...rest }: Quirks): string {
  const pairs = Object.entries({ ...rest, ...fields });
  return pairs
    .map(([key, value]) => `${key}: ${value === "" || value === " " ? `"${value}"` : value}`)
    .join(", ");
}

function readReply(reply: ProbeReply, call: ModelCall, upstream: Upstream) {
  if (!isSuccess(reply)) {
    const errors = new UpstreamErrors(upstream, LIMITS);
    const error = errors.fromStatus(reply.status, errorBodyOf(reply), new URL(reply.url));
    return { error, errorText: describeRefusal(reply) };
  }

  try {
    return { completion: readCompletion(reply.text, call, upstream) };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { error, errorText: error.message.replace(`Upstream '${upstream.name}'`, "the engine") };
  }
}

async function toModelCall(body: JsonObject): Promise<ModelCall> {
  const request = await parseCreateRequest(body, LIMITS);
  const { model, input = [], tools = [], tool_choice: toolChoice = "auto" } = request;
  const entries = input.flatMap((item) => (item.type === "item_reference" ? [] : [{ item }]));
  const steps = pairCalls({ stored: [], input: entries }, "reject", () => {});
  const { signal } = new AbortController();

  return { model, request, steps, tools, toolChoice, policy: { mode: "auto" }, signal };
}
