import type { JsonObject } from "../../../base/json.ts";
import { TextFlow } from "../../../formats/messages/text-flow.ts";
import type { Logprob } from "../../../protocol/content.ts";
import type { ModelCall, ReplyEnd, ReplyWriter } from "../../../turn/backend.ts";
import type { AcceptedNames } from "../../accepted-names.ts";
import type { UpstreamErrors } from "../../failures/upstream-errors.ts";
import type { ReplyReader } from "../../http/reply-decoder.ts";
import type { KeptPart } from "../kept-parts.ts";
import { GeminiFinish } from "./finish.ts";
import { type CandidatePart, frameSchema } from "./frame.ts";
import { FunctionCallReader } from "./function-calls.ts";
import { SearchReport } from "./grounding.ts";

interface CandidateReaderOptions {
  reply: ReplyWriter;
  errors: UpstreamErrors;
  names: AcceptedNames;
}

/** Reads Gemini's reply, streamed or whole, and writes its items to a `ReplyWriter`. */
export class CandidateReader implements ReplyReader {
  readonly finish: GeminiFinish;
  readonly #request: ModelCall["request"];
  readonly #reply: ReplyWriter;
  readonly #errors: UpstreamErrors;
  readonly #text: TextFlow;
  readonly #calls: FunctionCallReader;
  readonly #search = new SearchReport();
  readonly #kept: KeptPart[] = [];
  /** Where the last message begins in the text of the whole reply. */
  #messageStart = 0;

  constructor({ request }: ModelCall, { reply, errors, names }: CandidateReaderOptions) {
    this.finish = new GeminiFinish(errors, reply.repaired);
    this.#request = request;
    this.#reply = reply;
    this.#errors = errors;
    this.#text = new TextFlow(reply);
    this.#calls = new FunctionCallReader((name) => {
      this.#text.interrupt();
      this.#messageStart = this.#text.answer.length;
      return reply.openCall({ type: "function_call", name: names.fromUpstream(name) });
    }, errors);
  }

  get progress() {
    return this.finish.hasReason ? "finished" : "reading";
  }

  frame(object: JsonObject): void {
    if (object.error) throw this.#errors.fromFrame(object);
    const frame = this.#errors.parse(frameSchema, object);

    const candidate = frame.candidates?.find(({ index }) => !index);
    const parts = candidate?.content?.parts ?? [];
    const firstText = parts.find(({ text, thought }) => text && !thought);
    for (const part of parts) {
      this.#readPart(part, part === firstText ? candidate?.logprobsResult : undefined);
    }
    if (candidate?.groundingMetadata) this.#search.add(candidate.groundingMetadata);
    this.finish.noteFrame(frame, candidate);
  }

  whole(body: JsonObject): void {
    this.frame(body);
  }

  end(): ReplyEnd {
    const ending = this.finish.ending();
    const isWhole = ending.reason === "stop";
    this.#calls.end(isWhole);

    const message = this.#text.answer.slice(this.#messageStart);
    for (const citation of this.#search.citationsIn(message)) this.#text.annotate(citation);
    this.#text.end(this.#calls.count > 0);
    // The last item of a cut reply must be the one that was cut, so no item may follow it.
    if (!isWhole) return ending;

    if (this.#kept.length > 0 && !this.#text.hasReasoning) this.#storeKeptParts();
    this.#text.interrupt();
    this.#search.writeItem(this.#reply, this.#request.include);
    // Gemini does not say when a stop string has ended an answer, which may then be half its JSON.
    return this.#request.stop ? { ...ending, unenforcedFormat: {} } : ending;
  }

  #readPart(part: CandidatePart, logprobs: Logprob[] | undefined): void {
    const { functionCall, inlineData, fileData, ...rest } = part;
    const { text, thought, thoughtSignature } = rest;
    if (text || functionCall?.name) this.finish.noteOutput();
    if (functionCall) {
      this.#calls.add(functionCall, thoughtSignature);
      return;
    }
    if (inlineData || fileData) {
      if (thought) return;
      throw this.#errors.failure(
        "answered with an image or other media, which cannot be passed on.",
      );
    }

    if (thought && text) {
      const isFirst = !this.#text.hasReasoning;
      this.#text.writeReasoning(text);
      if (isFirst && this.#kept.length > 0) this.#storeKeptParts();
      this.#messageStart = this.#text.answer.length;
    }
    // The part is kept before its text is written, because that text ends and seals the reasoning.
    if (rest.toolCall ?? rest.toolResponse ?? rest.executableCode ?? rest.codeExecutionResult) {
      this.#keep(rest);
    } else if (thoughtSignature) {
      this.#keep({ text: text ?? "", thought, thoughtSignature });
    }
    if (!thought && text) this.#text.writeText(text, logprobs);
  }

  /** Without a reasoning item, the parts wait for the end, so that a new item splits no message. */
  #keep(part: KeptPart["part"]): void {
    const withoutCalls = this.#text.answer === "" ? "start" : "after_text";
    const place = this.#calls.count > 0 ? "after_calls" : withoutCalls;
    this.#kept.push({ place, offset: this.#text.answer.length, part });
    this.#errors.checkLimit("upstream_reply_items", this.#kept.length);
    if (this.#text.hasReasoning) this.#storeKeptParts();
  }

  #storeKeptParts(): void {
    this.#text.sign({ keptParts: [...this.#kept] });
  }
}
