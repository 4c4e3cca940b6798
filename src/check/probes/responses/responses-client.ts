import { type JsonObject, parseJsonObject } from "../../../base/json.ts";
import { checkResponse } from "../../check-response.ts";
import { checkFrames } from "../../check-sse.ts";
import { isWholeResponse } from "../../detect-format.ts";
import { isTerminal } from "../../events/check-lifecycle.ts";
import { linesOf, readSse, toTextSpan } from "../../events/frames.ts";
import { isNonEmptyString, listOf, numberOf, objectOf } from "../../json.ts";
import { show } from "../../report/describe.ts";
import { UncheckableError } from "../../report/outcome.ts";
import { explainWrongFormat } from "../../traces/explain-format.ts";
import { FrameBudget } from "../../traces/limits.ts";
import { isSse, readSavedBody } from "../../traces/read-body.ts";
import type { ProbeReply } from "../endpoint.ts";
import { AMPLE_TOKENS } from "../prompts.ts";
import {
  describeRefusal,
  explainFirstRefusal,
  explainUnusableServer,
  isSuccess,
} from "../refusals.ts";
import { BODY_LINE } from "../saved-exchanges.ts";
import { ProbeAborted, type ProbeSession } from "../session.ts";

export interface ProbeTurn {
  /** The response in the terminal event. */
  response: JsonObject;
  /** The items of the `output_item.done` events, or the terminal output if there were none. */
  items: JsonObject[];
  calls: JsonObject[];
  inputTokens: number | undefined;
  outputTokens: number | undefined;
}

/** Sends requests to a Responses API, and runs the stream checker on every reply. */
export class ResponsesClient {
  readonly session: ProbeSession;
  /** The ids of the responses that the server may have stored, oldest first. */
  readonly ids = new Set<string>();

  constructor(session: ProbeSession) {
    this.session = session;
  }

  async post(fields: JsonObject): Promise<ProbeReply> {
    const { session } = this;
    const body = { model: session.model, stream: true, max_output_tokens: AMPLE_TOKENS, ...fields };
    const reply = await session.send({ method: "POST", path: "responses", body });

    if (session.isAtFirstReply) expectResponsesApi(reply);
    return reply;
  }

  /** Runs one turn. If it does not succeed, reports a fault and aborts the probe. */
  async ask(fields: JsonObject): Promise<ProbeTurn> {
    return this.read(await this.post(fields));
  }

  read(reply: ProbeReply): ProbeTurn {
    const { session } = this;
    const { response, items } = isSuccess(reply) ? this.#check(reply) : { items: [] };
    session.expectReply(reply);

    if (!isSuccess(reply)) {
      const message = `expected 200, got ${describeRefusal(reply)}`;
      throw session.abort("request-served", message, `answered ${reply.status}`);
    }
    if (!response) throw new ProbeAborted("the stream has no terminal event");
    if (response.status === "failed") {
      const message = `expected a turn, got the failure ${show(objectOf(response.error).message)}`;
      throw session.abort("request-served", message, "the turn failed");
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

  #check({ text, interruption }: ProbeReply): { response?: JsonObject; items: JsonObject[] } {
    const { session } = this;
    const span = toTextSpan(text, BODY_LINE);

    if (!interruption && !isSse(span)) {
      const response = parseJsonObject(text) ?? {};
      session.report("reply-streamed", `expected events, got ${show(text)}`);
      if (!isWholeResponse(response)) throw new ProbeAborted("the reply holds no response");

      this.#remember(response);
      checkResponse(response, (rule, _, message) => session.report(rule, message));
      return { response, items: listOf(response.output).map(objectOf) };
    }

    const frames = new FrameBudget().take(readSse(linesOf(span)));
    const checked = checkFrames(frames, {
      ending: interruption ? "cut" : "exact",
      format: "responses",
    });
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
    if (isNonEmptyString(id)) this.ids.add(id);
  }
}

/**
 * Returns the path of a stored response, or undefined for an id such as `..` that would lead to
 * another route.
 */
export function pathOf(id: unknown): string | undefined {
  return isNonEmptyString(id) && /^(?!\.+$)[!-~]+$/.test(id)
    ? `responses/${encodeURIComponent(id)}`
    : undefined;
}

function expectResponsesApi(reply: ProbeReply): void {
  const problem = explainUnusableServer(reply);
  if (problem) throw new UncheckableError(problem);
  if (!isSuccess(reply)) throw new UncheckableError(explainFirstRefusal(reply, "chat"));
  if (reply.interruption) return;

  const { frames } = readSavedBody(toTextSpan(reply.text), new FrameBudget());
  if (explainWrongFormat(frames)) {
    throw new UncheckableError(
      `${reply.url} answered ${show(reply.text)}, which is not of the Responses API. ` +
        "Check the URL, or try --protocol chat.",
    );
  }
}
