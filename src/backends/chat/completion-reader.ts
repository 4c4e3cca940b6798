import { isJsonObject, type JsonObject, parseJson } from "../../base/json.ts";
import { TextFlow } from "../../formats/messages/text-flow.ts";
import { ThinkTagSplitter } from "../../formats/messages/think-tags.ts";
import type { ModelCall, ReplyEnd, ReplyWriter } from "../../turn/backend.ts";
import type { UpstreamErrors } from "../failures/upstream-errors.ts";
import type { EndReason } from "../finish-reasons.ts";
import { endsAtLimit } from "../hidden-cuts.ts";
import type { ReplyReader } from "../http/reply-decoder.ts";
import type { Profile } from "../profile.ts";
import { CallTracker } from "./call-tracker.ts";
import { type Chunk, type ChunkChoice, chunkSchema, type Delta } from "./chunk.ts";
import { ChunkPattern } from "./chunk-pattern.ts";
import { EngineFieldCollector } from "./engine-fields.ts";
import { FinishTracker } from "./finish-tracker.ts";
import { ReasoningDetails } from "./reasoning-details.ts";

interface CompletionReaderOptions {
  reply: ReplyWriter;
  errors: UpstreamErrors;
  profile: Profile;
  /** The limits on output tokens that the engine was sent. */
  limits: number[];
  /** The stop string, or the list of them, that the engine was sent. */
  stop?: unknown;
}

/** Reads a Chat Completions reply, streamed or whole, and writes its items to a `ReplyWriter`. */
export class CompletionReader implements ReplyReader {
  readonly #limits: number[];
  readonly #reply: ReplyWriter;
  readonly #errors: UpstreamErrors;
  readonly #text: TextFlow;
  readonly #tags: ThinkTagSplitter;
  readonly #details = new ReasoningDetails();
  readonly #pattern = new ChunkPattern();
  readonly #calls: CallTracker;
  readonly #finish: FinishTracker;
  readonly #engineFields: EngineFieldCollector | undefined;
  readonly #wantsJson: boolean;
  readonly #stopStrings: unknown[];
  #isWholeBody = false;
  #serviceTier: string | undefined;

  constructor(call: ModelCall, { reply, errors, profile, limits, stop }: CompletionReaderOptions) {
    this.#limits = limits;
    this.#finish = new FinishTracker(errors);
    this.#engineFields = call.request.engineFields && new EngineFieldCollector();
    this.#wantsJson = (call.request.text?.format?.type ?? "text") !== "text";
    this.#stopStrings = [stop ?? []].flat();
    this.#reply = reply;
    this.#errors = errors;
    this.#text = new TextFlow(reply);
    this.#tags = new ThinkTagSplitter(profile, this.#text, () =>
      reply.repaired("reasoning_in_tags"),
    );
    this.#calls = new CallTracker({
      reply: {
        ...reply,
        openCall: (start) => {
          this.#tags.flush();
          this.#text.interrupt();
          return reply.openCall(start);
        },
      },
      toolNames: call.tools.flatMap((tool) => (tool.type === "function" ? [tool.name] : [])),
      needsArguments: (name) =>
        call.tools.some((tool) => tool.name === name && hasRequired(tool.parameters)),
      checkCount: (count) => errors.checkLimit("upstream_reply_items", count),
      isCumulative: profile.cumulative_arguments,
      ambiguous: (description) =>
        errors.failure(`sent tool calls that cannot be told apart: ${description}.`),
    });
  }

  get progress() {
    return this.#finish.hasReason ? "finished" : "reading";
  }

  tryRawFrame(text: string): boolean {
    const chunk = this.#pattern.match(text);
    if (chunk) this.#readStreamed(chunk);
    return chunk !== undefined;
  }

  frame(frame: JsonObject): void {
    this.#readStreamed(this.#parse(frame));
  }

  whole(body: JsonObject): void {
    const choice = this.#readChunk(this.#parse(body));
    if (!choice?.message) throw this.#errors.failure("answered with no message.");
    this.#readMessage(choice, choice.message);
    this.#isWholeBody = true;
  }

  done(): void {
    this.#finish.noteDone();
  }

  /**
   * Whether the reply may have been cut although its finish reason does not say so. vLLM reports
   * "tool_calls" even when a limit or the window ended the calls. A reply with no finish reason, or
   * with a JSON answer that does not parse, may be cut too.
   */
  get mayHideCut(): boolean {
    return this.#calls.hasCalls || !this.#finish.hasReason || this.#hasUnfinishedJson;
  }

  get #hasUnfinishedJson(): boolean {
    if (!this.#wantsJson || this.#calls.hasCalls) return false;
    this.#tags.flush();
    return parseJson(this.#text.answer) === undefined;
  }

  end(): ReplyEnd {
    const ended = this.#endReason();
    const isWhole = ended.reason === "stop";
    this.#calls.close(!isWhole);
    this.#tags.flush();
    // Signed reasoning without any text gets an item only now, so that it splits no message.
    if (!this.#text.hasReasoning && isWhole) this.#keepDetails();
    this.#text.end(this.#calls.hasCalls);
    const missingCall = this.#calls.hasCalls ? undefined : this.#finish.missingCallError();
    const engineFields = this.#engineFields?.fields(this.#details.entries);
    const { usage } = this.#finish;
    return { usage, serviceTier: this.#serviceTier, missingCall, engineFields, ...ended };
  }

  #endReason(): EndReason {
    const given = this.#finish.reason;
    if (!given && !this.#isWholeBody && !this.#finish.isClosed) throw this.#errors.unfinished();
    if (given && given.reason !== "stop") return given;

    if (this.mayHideCut && endsAtLimit(this.#limits, this.#finish.usage)) {
      this.#reply.repaired("cut_unreported");
      return { reason: "max_output_tokens" };
    }
    // A stop string may stand inside a call, which the engine's parser then closes.
    if (this.mayHideCut && this.#stopStrings.includes(this.#finish.stopString)) {
      return { reason: "other", otherReason: "stop_sequence" };
    }
    if (given) return { reason: "stop" };

    // With no reason given, a missing answer and unfinished JSON are the other signs of a cut.
    this.#tags.flush();
    const { answer, hasReasoning } = this.#text;
    const { hasCalls, hasUnfinished } = this.#calls;
    if (this.#hasUnfinishedJson) throw this.#errors.unfinished();
    if (this.#isWholeBody) return { reason: "stop" };
    if (hasCalls ? hasUnfinished : hasReasoning && answer.trim() === "") {
      throw this.#errors.unfinished();
    }
    this.#reply.repaired("finish_reason_missing");
    return { reason: "stop" };
  }

  #parse(object: JsonObject): Chunk {
    if (object.error || object.object === "error") throw this.#errors.fromFrame(object);

    const chunk = this.#errors.parse(chunkSchema, object);
    this.#engineFields?.add(object);
    return chunk;
  }

  #readChunk({ choices, usage, x_groq, service_tier }: Chunk): ChunkChoice | undefined {
    const choice = choices?.[0];
    const counts = usage ?? x_groq?.usage ?? choice?.usage;
    if (counts) this.#finish.noteUsage(counts);
    this.#serviceTier = service_tier || this.#serviceTier;
    return choice;
  }

  #readStreamed(chunk: Chunk): void {
    const choice = this.#readChunk(chunk);
    if (!choice) return;

    this.#readChoice(choice, choice.delta ?? {});
    if (!choice.message) return;

    // A whole message after deltas repeats them. Only its calls are read, if the deltas had none.
    if (!this.#finish.hasOutput) this.#readMessage(choice, choice.message);
    else if (!this.#calls.hasCalls)
      this.#readMessage(choice, { tool_calls: choice.message.tool_calls });
  }

  #readMessage(choice: ChunkChoice, message: Delta): void {
    // Each entry of a whole message is a call of its own, whatever its index says.
    const tool_calls = message.tool_calls?.map((call, index) => ({ ...call, index }));
    this.#readChoice(choice, { ...message, tool_calls });
  }

  #readChoice(choice: ChunkChoice, delta: Delta): void {
    if (choice.error) throw this.#errors.fromFrame(choice);
    if (choice.text && !choice.delta && !choice.message) {
      throw this.#errors.failure("sent a completion where a chat message belongs. Check its URL.");
    }

    const legacy = delta.function_call ? [{ index: 0, function: delta.function_call }] : [];
    const fragments = delta.tool_calls?.length ? delta.tool_calls : legacy;
    if (
      hasText(delta) ||
      fragments.some((each) => each.function?.name || each.function?.arguments)
    ) {
      this.#finish.noteOutput();
    } else if (typeof delta.content === "string" && delta.content !== "") {
      this.#finish.noteWhiteSpace();
    }

    this.#readReasoning(delta);
    if (Array.isArray(delta.content)) this.#readParts(delta.content);
    else if (delta.content) this.#tags.write(delta.content, choice.logprobs?.content ?? undefined);

    if (delta.refusal) this.#text.refuse(delta.refusal);
    for (const annotation of delta.annotations ?? []) this.#text.annotate(flatten(annotation));
    for (const fragment of fragments) this.#calls.add(fragment);
    if (delta.extra_content) this.#calls.sign(delta.extra_content);

    this.#finish.noteChoice(choice);
  }

  #readReasoning({ reasoning_content, reasoning, reasoning_details }: Delta): void {
    const detailed = reasoning_details?.map((fragment) => this.#details.add(fragment)).join("");

    // Some engines mirror the same text into several of these fields.
    const text = reasoning_content || reasoning || detailed;
    if (text) {
      this.#tags.stopLooking();
      this.#text.writeReasoning(text, reasoning_content ? "reasoning_content" : "reasoning");
    }
    if ((text || reasoning_details?.length) && this.#text.hasReasoning) this.#keepDetails();
  }

  #keepDetails(): void {
    if (this.#details.isOpaque) this.#text.sign({ reasoning_details: this.#details.entries });
  }

  #readParts(parts: Extract<Delta["content"], unknown[]>): void {
    for (const { text, thinking, signature } of parts) {
      const thoughts = typeof thinking === "string" ? [{ text: thinking }] : (thinking ?? []);
      for (const thought of thoughts) this.#text.writeReasoning(thought.text ?? "", "parts");
      if (thinking) this.#tags.stopLooking();
      if (signature) this.#text.sign({ signature });
      if (text) this.#tags.write(text);
    }
  }
}

function hasRequired(schema: unknown): boolean {
  return isJsonObject(schema) && Array.isArray(schema.required) && schema.required.length > 0;
}

function hasText({ content, refusal, reasoning, reasoning_content }: Delta): boolean {
  const text = typeof content === "string" ? content.trim() : content;
  return Boolean(text?.length || refusal || reasoning || reasoning_content);
}

/**
 * Converts an annotation from Chat's form, which nests the fields under the type, to the flat form
 * of Responses.
 */
function flatten(annotation: JsonObject): JsonObject {
  const fields = annotation[String(annotation.type)];
  return isJsonObject(fields) ? { type: annotation.type, ...fields } : annotation;
}
