import { type JsonObject, parseJsonObject } from "../../../base/json.ts";
import { checkResponse } from "../../check-response.ts";
import { isWholeResponse } from "../../detect-format.ts";
import { isTerminal } from "../../events/check-lifecycle.ts";
import { toTextSpan } from "../../events/frames.ts";
import { isNonEmptyString, listOf, numberOf, objectOf } from "../../json.ts";
import { show } from "../../report/describe.ts";
import { isSse } from "../../traces/read-body.ts";
import type { ProbeReply } from "../endpoint.ts";
import { AMPLE_TOKENS } from "../prompts.ts";
import { checkStreamedReply, expectFormat } from "../read-reply.ts";
import { describeRefusal, isSuccess } from "../refusals.ts";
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

    if (session.isAtFirstReply) expectFormat(reply, "responses");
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

  #check(reply: ProbeReply): { response?: JsonObject; items: JsonObject[] } {
    const { session } = this;
    const { text, interruption } = reply;

    if (!interruption && !isSse(toTextSpan(text))) {
      const response = parseJsonObject(text) ?? {};
      session.report("reply-streamed", `expected events, got ${show(text)}`);
      if (!isWholeResponse(response)) throw new ProbeAborted("the reply holds no response");

      this.#remember(response);
      checkResponse(response, (rule, _, message) => session.report(rule, message));
      return { response, items: listOf(response.output).map(objectOf) };
    }

    const checked = checkStreamedReply(reply, "responses");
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
