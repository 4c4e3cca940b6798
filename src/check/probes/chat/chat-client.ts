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
import { Uncheckable } from "../../outcome.ts";
import type { Answer } from "../endpoint.ts";
import { describeRefusal, errorBodyOf, explainObstacle, isSuccess } from "../refusals.ts";
import type { Session } from "../session.ts";
import { EngineSettings } from "./engine-settings.ts";
import { type Completion, LIMITS, readCompletion } from "./read-completion.ts";

/** Most probes ask only whether a request is taken, so the model need not go on. */
const FEW_TOKENS = 16;

export interface Attempt {
  answer: Answer;
  /** Absent when the engine refused, or its reply could not be read. */
  completion?: Completion;
  /** What the router would make of that. */
  error?: ApiError;
  /** The same, for people. */
  trouble?: string;
  /** The prompt's characters, if the engine counted too few tokens for them. */
  cutLength?: number;
  /** Reads the same reply under other settings. */
  reread(trial: Quirks): Completion | undefined;
}

/** Puts Responses requests to an engine through the router's own renderer and reader. */
export class ChatClient {
  readonly session: Session;
  readonly settings: EngineSettings;

  constructor(session: Session) {
    this.session = session;
    this.settings = new EngineSettings(session.endpoint.target);
  }

  /** Ends the probe unless the engine answers, if only with a refusal. */
  async attempt(fields: JsonObject, trial: Quirks = {}): Promise<Attempt> {
    const attempt = await this.send(fields, trial);
    this.session.expectAnswer(attempt.answer);
    return attempt;
  }

  async send(fields: JsonObject, trial: Quirks = {}): Promise<Attempt> {
    const { session } = this;
    const upstream = this.#upstreamWith(trial);
    const call = toModelCall({ model: session.model, max_output_tokens: FEW_TOKENS, ...fields });
    const request = renderRequest(call, upstream, () => {});
    const body = shapeBody(request, upstream);
    const answer = await session.send({ method: "POST", path: "chat/completions", body });

    const obstacle = session.isAtFirstAnswer && explainObstacle(answer);
    if (obstacle) throw new Uncheckable(obstacle);

    const read = (other: Quirks) =>
      readAnswer(answer, call, this.#upstreamWith({ ...trial, ...other }));
    const result = read({});
    return {
      ...result,
      answer,
      cutLength: lengthIfCut(request.messages, request.tools, result.completion?.usage),
      reread: (other) => read(other).completion,
    };
  }

  /**
   * Sends a request as it is, and if that fails, under each of the trials. The first that works
   * becomes a setting. `what` names what the request has in it.
   */
  async settle(what: string, fields: JsonObject, trials: readonly Quirks[]) {
    const first = await this.attempt(fields);
    if (first.completion) return { attempt: first };

    for (const trial of trials) {
      const attempt = await this.attempt(fields, trial);
      if (!attempt.completion) continue;

      this.settings.need(trial, `Without this, ${what} got: ${first.trouble}`);
      return { attempt, trial };
    }
    return { attempt: first };
  }

  /** Ends the probe, with a fault, unless the attempt worked. */
  expectServed(what: string, { completion, trouble }: Attempt): Completion {
    if (completion) return completion;

    const message = `expected an answer to ${what}, got: ${trouble}`;
    throw this.session.halt("request-served", message, `no setting gets ${what} through`);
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

function readAnswer(answer: Answer, call: ModelCall, upstream: Upstream) {
  if (!isSuccess(answer)) {
    const errors = new UpstreamErrors(upstream, LIMITS);
    const error = errors.fromStatus(answer.status, errorBodyOf(answer), new URL(answer.place));
    return { error, trouble: describeRefusal(answer) };
  }

  try {
    return { completion: readCompletion(answer.text, call, upstream) };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { error, trouble: error.message.replace(`Upstream '${upstream.name}'`, "the engine") };
  }
}

function toModelCall(body: JsonObject): ModelCall {
  const request = parseCreateRequest(body, LIMITS);
  const { model, input = [], tools = [], tool_choice: toolChoice = "auto" } = request;
  const entries = input.flatMap((item) => (item.type === "item_reference" ? [] : [{ item }]));
  const steps = pairCalls({ stored: [], input: entries }, "reject", () => {});
  const { signal } = new AbortController();

  return { model, request, steps, tools, toolChoice, policy: { mode: "auto" }, signal };
}
