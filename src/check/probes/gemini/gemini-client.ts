import { routeOf } from "../../../backends/gemini/models.ts";
import { isJsonObject, type JsonObject, parseJson, parseJsonObject } from "../../../base/json.ts";
import { linesOf, readSse, toTextSpan } from "../../events/frames.ts";
import { fitsDepth, isNonEmptyString, listOf, numberOf, objectOf } from "../../json.ts";
import { show } from "../../report/describe.ts";
import { UncheckableError } from "../../report/outcome.ts";
import { FrameBudget } from "../../traces/limits.ts";
import { isSse } from "../../traces/read-body.ts";
import type { ProbeReply } from "../endpoint.ts";
import { AMPLE_TOKENS } from "../prompts.ts";
import { describeRefusal, expectFirstSuccess, isSuccess } from "../refusals.ts";
import { ProbeAborted, type ProbeSession } from "../session.ts";

/** The fields of which a reply of this API has at least one, unless it is an error. */
const REPLY_FIELDS = ["candidates", "promptFeedback", "usageMetadata"];

export interface GeminiTurn {
  reply: ProbeReply;
  /** The parts of all frames, as they came. */
  parts: JsonObject[];
  /** The `functionCall` of each part that has a sound one. */
  calls: JsonObject[];
  finishReason: string;
  promptTokens: number;
  /** The tokens of the answer and of the thoughts. */
  outputTokens: number;
}

export const userText = (text: string) => ({ role: "user", parts: [{ text }] });

/** Sends requests to Gemini's API, and checks every reply. */
export class GeminiClient {
  readonly session: ProbeSession;

  constructor(session: ProbeSession) {
    this.session = session;
  }

  post(method: string, body: JsonObject): Promise<ProbeReply> {
    return this.session.send({ method: "POST", path: routeOf(this.session.model, method), body });
  }

  /** Asks for a turn. If it does not succeed, reports a fault and aborts the probe. */
  async ask(fields: JsonObject, stream = true): Promise<GeminiTurn> {
    const { session } = this;
    const method = stream ? "streamGenerateContent?alt=sse" : "generateContent";
    const generationConfig = { maxOutputTokens: AMPLE_TOKENS };
    const reply = await this.post(method, { generationConfig, ...fields });

    if (session.isAtFirstReply) expectGemini(reply);
    session.expectReply(reply);
    if (!isSuccess(reply)) {
      const message = `expected 200, got ${describeRefusal(reply)}`;
      throw session.abort("request-served", message, `answered ${reply.status}`);
    }
    return this.#toTurn(reply, this.#framesOf(reply, stream));
  }

  /** Asks for a turn with one message of the user's, and returns the size of its prompt. */
  async promptTokensOf(text: string, stream: boolean): Promise<number> {
    return (await this.ask({ contents: [userText(text)] }, stream)).promptTokens;
  }

  #framesOf({ text }: ProbeReply, wasStreamAsked: boolean): JsonObject[] {
    const { session } = this;
    const span = toTextSpan(text);
    if (!isSse(span)) {
      if (wasStreamAsked) session.report("reply-streamed", `expected events, got ${show(text)}`);
      // A server that ignores `alt=sse` sends the frames as one array.
      return [parseJson(text)].flat().map(objectOf);
    }

    // Google sends an error in the middle of a stream as bare JSON, which may span lines.
    const bare = parseJsonObject(span.text.replace(/^data:.*$/gm, ""));
    if (bare?.error) return [bare];

    return new FrameBudget().take(readSse(linesOf(span))).flatMap((frame): JsonObject[] => {
      if (frame.kind === "malformed") session.report(frame.rule, frame.message);
      if (frame.kind === "done") session.report("sse-data-json", "expected JSON, got [DONE]");
      if (frame.isUnterminated) session.report("sse-blank-line", "the last frame has no end");
      return frame.kind === "event" ? [objectOf(frame.value)] : [];
    });
  }

  #toTurn(reply: ProbeReply, frames: JsonObject[]): GeminiTurn {
    const { session } = this;
    const failure = frames.find(({ error }) => error);
    if (failure) {
      const message = `expected a reply, got the failure ${show(failure.error)}`;
      throw session.abort("request-served", message, "the turn failed");
    }
    const blocked = frames.map((each) => objectOf(each.promptFeedback).blockReason).find(Boolean);
    if (blocked) throw new ProbeAborted(`the prompt was blocked: ${show(blocked)}`);

    const candidates = frames.map((each) => objectOf(listOf(each.candidates)[0]));
    const finishReason = candidates.map((each) => each.finishReason).findLast(isNonEmptyString);
    if (!finishReason) {
      const message = "expected a finishReason, but the reply ended without one";
      throw session.abort("gemini-finish-present", message, "the reply is cut");
    }

    // Counts are totals, and Vertex's early frames have none.
    const usage = frames
      .map((each) => objectOf(each.usageMetadata))
      .findLast(({ promptTokenCount }) => numberOf(promptTokenCount) !== undefined);
    if (!usage) session.report("gemini-usage", "expected usageMetadata with a promptTokenCount");
    const count = (name: string) => numberOf(usage?.[name]) ?? 0;

    const parts = candidates.flatMap(({ content }) =>
      listOf(objectOf(content).parts).map(objectOf),
    );
    if (!fitsDepth(parts)) throw new ProbeAborted("the reply is nested too deeply to send back");
    return {
      reply,
      parts,
      calls: parts.flatMap(({ functionCall }) =>
        functionCall ? [this.#toCall(functionCall)] : [],
      ),
      finishReason,
      promptTokens: count("promptTokenCount"),
      outputTokens: count("candidatesTokenCount") + count("thoughtsTokenCount"),
    };
  }

  #toCall(value: unknown): JsonObject {
    const call = objectOf(value);
    if (isNonEmptyString(call.name) && isJsonObject(call.args ?? {})) return call;

    const message = `expected a name, and an object as args, got ${show(value)}`;
    throw this.session.abort("gemini-call-form", message, "a call cannot be run");
  }
}

/** Ends the whole check unless the reply to its first request is one of Gemini's API. */
function expectGemini(reply: ProbeReply): void {
  expectFirstSuccess(reply);

  const hasField = (name: string) => reply.text.includes(`"${name}"`);
  if (reply.interruption || [...REPLY_FIELDS, "error"].some(hasField)) return;
  throw new UncheckableError(
    `${reply.url} answered ${show(reply.text)}, which is not of Gemini's API. ` +
      "Check the URL, or try --protocol chat.",
  );
}
