import { parseJsonObject } from "../../../base/json.ts";
import { checkFrames } from "../../check-frames.ts";
import { isTerminal } from "../../check-lifecycle.ts";
import { checkResponse } from "../../check-response.ts";
import { show } from "../../describe.ts";
import { linesOf, toPassage } from "../../frame.ts";
import { isName, type JsonObject, listOf, numberOf, objectOf } from "../../json.ts";
import { Uncheckable } from "../../outcome.ts";
import { readSse } from "../../read-sse.ts";
import { FrameBudget } from "../../traces/limits.ts";
import { isSse, readSavedBody } from "../../traces/read-body.ts";
import { explainForeign } from "../../traces/recognise.ts";
import { isWholeResponse } from "../../traces/split-responses.ts";
import type { Answer } from "../endpoint.ts";
import { AMPLE_TOKENS } from "../prompts.ts";
import { describeRefusal, explainFirstRefusal, explainObstacle, isSuccess } from "../refusals.ts";
import { BODY_LINE } from "../saved-exchanges.ts";
import { Halt, type Session } from "../session.ts";

export interface Turn {
  /** As the terminal event gave it. */
  response: JsonObject;
  /** As a client that goes by the done events has them. */
  items: JsonObject[];
  calls: JsonObject[];
  inputTokens: number | undefined;
  outputTokens: number | undefined;
}

/** Asks for turns, and holds every reply to the checker. */
export class ResponsesClient {
  readonly session: Session;
  /** The responses that the server may have stored, oldest first. */
  readonly ids = new Set<string>();

  constructor(session: Session) {
    this.session = session;
  }

  async post(fields: JsonObject): Promise<Answer> {
    const { session } = this;
    const body = { model: session.model, stream: true, max_output_tokens: AMPLE_TOKENS, ...fields };
    const answer = await session.send({ method: "POST", path: "responses", body });

    if (session.isAtFirstAnswer) expectResponsesApi(answer);
    return answer;
  }

  /** Ends the probe, with a fault, unless the turn succeeds. */
  async ask(fields: JsonObject): Promise<Turn> {
    return this.read(await this.post(fields));
  }

  read(answer: Answer): Turn {
    const { session } = this;
    const { response, items } = isSuccess(answer) ? this.#check(answer) : { items: [] };
    session.expectAnswer(answer);

    if (!isSuccess(answer)) {
      const message = `expected 200, got ${describeRefusal(answer)}`;
      throw session.halt("request-served", message, `answered ${answer.status}`);
    }
    if (!response) throw new Halt("the stream has no terminal event");
    if (response.status === "failed") {
      const message = `expected a turn, got the failure ${show(objectOf(response.error).message)}`;
      throw session.halt("request-served", message, "the turn failed");
    }

    const usage = objectOf(response.usage);
    return {
      response,
      items,
      calls: items.filter(
        ({ type, status }) => type === "function_call" && status !== "incomplete",
      ),
      inputTokens: numberOf(usage.input_tokens),
      outputTokens: numberOf(usage.output_tokens),
    };
  }

  #check({ text, breach }: Answer): { response?: JsonObject; items: JsonObject[] } {
    const { session } = this;
    const passage = toPassage(text, BODY_LINE);

    if (!breach && !isSse(passage)) {
      const response = parseJsonObject(text) ?? {};
      session.report("reply-streamed", `expected events, got ${show(text)}`);
      if (!isWholeResponse(response)) throw new Halt("the reply holds no response");

      this.#remember(response);
      checkResponse(response, (rule, _, message) => session.report(rule, message));
      return { response, items: listOf(response.output).map(objectOf) };
    }

    const frames = new FrameBudget().take(readSse(linesOf(passage)));
    const checked = checkFrames(frames, { ending: breach ? "cut" : "exact" });
    for (const finding of checked.findings) session.add(finding);

    const events = checked.events.map(objectOf);
    const terminal = events.find(({ type }) => isTerminal(type));
    const response = terminal && objectOf(terminal.response);
    const done = events.flatMap(({ type, item }) =>
      type === "response.output_item.done" ? [item] : [],
    );

    this.#remember(response ?? objectOf(events[0]?.response));
    return { response, items: (done.length > 0 ? done : listOf(response?.output)).map(objectOf) };
  }

  #remember({ id }: JsonObject): void {
    if (isName(id)) this.ids.add(id);
  }
}

/** Undefined for an id that would lead to another route. */
export function pathOf(id: unknown): string | undefined {
  return isName(id) && /^(?!\.+$)[!-~]+$/.test(id)
    ? `responses/${encodeURIComponent(id)}`
    : undefined;
}

function expectResponsesApi(answer: Answer): void {
  const obstacle = explainObstacle(answer);
  if (obstacle) throw new Uncheckable(obstacle);
  if (!isSuccess(answer)) throw new Uncheckable(explainFirstRefusal(answer, "chat"));
  if (answer.breach) return;

  const { frames } = readSavedBody(toPassage(answer.text), new FrameBudget());
  if (explainForeign(frames)) {
    throw new Uncheckable(
      `${answer.place} answered ${show(answer.text)}, which is not of the Responses API. ` +
        "Check the URL, or try --protocol chat.",
    );
  }
}
