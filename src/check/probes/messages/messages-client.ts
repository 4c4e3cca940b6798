import { type Routes, routesAt } from "../../../backends/anthropic/routes.ts";
import { type JsonObject, parseJsonObject } from "../../../base/json.ts";
import { isWholeMessage } from "../../detect-format.ts";
import { toTextSpan } from "../../events/frames.ts";
import { fitsDepth, listOf, numberOf, objectOf } from "../../json.ts";
import { checkMessage } from "../../messages/check-message.ts";
import { checkMessageEvents } from "../../messages/check-message-events.ts";
import { show } from "../../report/describe.ts";
import { isSse } from "../../traces/read-body.ts";
import type { ProbeReply } from "../endpoint.ts";
import { AMPLE_TOKENS } from "../prompts.ts";
import { checkStreamedReply, expectFormat } from "../read-reply.ts";
import { describeRefusal, isSuccess } from "../refusals.ts";
import { ProbeAborted, type ProbeSession } from "../session.ts";

/** The counts whose sum is the size of the prompt. */
const PROMPT_COUNTS = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

export interface MessageTurn {
  reply: ProbeReply;
  content: JsonObject[];
  /** The `tool_use` blocks whose input is whole. */
  calls: JsonObject[];
  stopReason: unknown;
  promptTokens: number;
  outputTokens: number | undefined;
}

/** Sends requests to a Messages API, and runs the checker on every reply. */
export class MessagesClient {
  readonly session: ProbeSession;
  readonly #routes: Routes;

  constructor(session: ProbeSession) {
    this.session = session;
    this.#routes = routesAt(session.endpoint.target.root);
  }

  post(fields: JsonObject): Promise<ProbeReply> {
    const { session } = this;
    const { model } = session;
    return session.send({ method: "POST", ...this.#routes.generate({ model, ...fields }, model) });
  }

  count(messages: JsonObject[]): Promise<ProbeReply> {
    const { session } = this;
    const { model } = session;
    return session.send({ method: "POST", ...this.#routes.count({ model, messages }) });
  }

  /** Asks for a turn, and returns the reply whatever its status. */
  async attempt(fields: JsonObject, stream = true): Promise<ProbeReply> {
    const reply = await this.post({ max_tokens: AMPLE_TOKENS, stream, ...fields });

    if (this.session.isAtFirstReply) expectFormat(reply, "messages");
    return reply;
  }

  async ask(fields: JsonObject, stream = true): Promise<MessageTurn> {
    return this.read(await this.attempt(fields, stream), stream);
  }

  /** Asks for a turn with one message of the user's, and returns the size of its prompt. */
  async promptTokensOf(content: string, stream = true): Promise<number> {
    return (await this.ask({ messages: [{ role: "user", content }] }, stream)).promptTokens;
  }

  /** Checks a reply. If its turn did not succeed, reports a fault and aborts the probe. */
  read(reply: ProbeReply, stream = true): MessageTurn {
    const { session } = this;

    if (!isSuccess(reply)) {
      session.expectReply(reply);
      const message = `expected 200, got ${describeRefusal(reply)}`;
      throw session.abort("request-served", message, `answered ${reply.status}`);
    }

    const isStreamed = stream && (Boolean(reply.interruption) || isSse(toTextSpan(reply.text)));
    const message = isStreamed ? this.#readStream(reply) : this.#readBody(reply, stream);
    const content = listOf(message.content).map(objectOf);
    const usage = objectOf(message.usage);

    return {
      reply,
      content,
      calls: content.filter(({ type, input }) => type === "tool_use" && input),
      stopReason: message.stop_reason,
      promptTokens: PROMPT_COUNTS.reduce((sum, name) => sum + (numberOf(usage[name]) ?? 0), 0),
      outputTokens: numberOf(usage.output_tokens),
    };
  }

  #readStream(reply: ProbeReply): JsonObject {
    const { session } = this;
    const { events, findings } = checkStreamedReply(reply, "messages");
    for (const finding of findings) session.add(finding);
    session.expectReply(reply);

    const message = checkMessageEvents(events, () => {});
    if (message && fitsDepth(message)) return message;

    const failure = events.map(objectOf).find(({ type }) => type === "error");
    if (!failure) throw new ProbeAborted("the stream holds no whole message");

    const text = `expected a message, got the failure ${show(failure.error)}`;
    throw session.abort("request-served", text, "the turn failed");
  }

  #readBody(reply: ProbeReply, wasStreamAsked: boolean): JsonObject {
    const { session } = this;
    const message = parseJsonObject(reply.text) ?? {};

    session.expectReply(reply);
    if (wasStreamAsked) {
      session.report("reply-streamed", `expected events, got ${show(reply.text)}`);
    }

    if (!isWholeMessage(message) || !fitsDepth(message)) {
      const text = `expected a message, got ${show(reply.text)}`;
      throw session.abort("request-served", text, "the reply holds no message");
    }
    checkMessage(message, (rule, _, text) => session.report(rule, text));
    return message;
  }
}
