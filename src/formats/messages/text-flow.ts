import { GrowingText } from "../../base/growing-text.ts";
import type { JsonObject } from "../../base/json.ts";
import type { Logprob } from "../../protocol/content.ts";
import type { ReplyWriter, TextStart, TextWriter } from "../../turn/backend.ts";

/** Splits a reply's stream of text and reasoning into items, starting a new one at each switch. */
export class TextFlow {
  /** The phase that the next message will have. */
  phase: string | undefined;
  readonly #answer = new GrowingText();
  readonly #reply: ReplyWriter;
  #open: { type: TextStart["type"]; writer: TextWriter } | undefined;
  /**
   * Whitespace that is held back until other text follows. Templates put blank lines around calls,
   * and those alone must not make a message.
   */
  #whitespace = "";
  #whitespaceLogprobs: Logprob[] = [];
  #firstReasoning: TextWriter | undefined;
  /** OpenRouter sends its citations before the text that they belong to. */
  readonly #earlyAnnotations: JsonObject[] = [];

  constructor(reply: ReplyWriter) {
    this.#reply = reply;
  }

  /** All the message text so far, without reasoning. */
  get answer(): string {
    return this.#answer.toString();
  }

  /** Appends text to the current message, or starts one. */
  writeText(text: string, logprobs: Logprob[] = []): void {
    this.#answer.append(text);
    if (this.#open?.type === "message") {
      this.#open.writer.write("output_text", text, logprobs);
      return;
    }

    this.#whitespace += text;
    this.#whitespaceLogprobs.push(...logprobs);
    if (text.trim() !== "") this.#flush();
  }

  refuse(text: string): void {
    this.#writerFor("message").write("refusal", text);
  }

  annotate(annotation: JsonObject): void {
    if (this.#open?.type === "message") this.#open.writer.annotate(annotation);
    else this.#earlyAnnotations.push(annotation);
  }

  /** Appends reasoning. `field` is where the upstream sent it, and where it expects it back. */
  writeReasoning(text: string, field?: string): void {
    if (text === "") return;
    const writer = this.#writerFor("reasoning");
    writer.native.field ??= field;
    writer.write("reasoning_text", text);
    this.#firstReasoning ??= writer;
  }

  get hasReasoning(): boolean {
    return this.#firstReasoning !== undefined;
  }

  /**
   * Stores signed reasoning state on the turn's first reasoning item, or else on a new empty one.
   */
  sign(opaque: JsonObject): void {
    this.#firstReasoning ??= this.#writerFor("reasoning");
    this.#firstReasoning.native.opaque = opaque;
  }

  /** Closes the current item and drops held whitespace, because a call or a new message begins. */
  interrupt(): void {
    this.#closeItem();
    this.#whitespace = "";
    this.#whitespaceLogprobs = [];
  }

  end(hasCalls: boolean): void {
    if (this.#whitespace !== "" && !hasCalls) this.#flush();
    this.#closeItem();
  }

  #flush(): void {
    const writer = this.#writerFor("message");
    writer.write("output_text", this.#whitespace, this.#whitespaceLogprobs);
    for (const annotation of this.#earlyAnnotations.splice(0)) writer.annotate(annotation);
    this.#whitespace = "";
    this.#whitespaceLogprobs = [];
  }

  #writerFor(type: TextStart["type"]): TextWriter {
    if (this.#open?.type === type) return this.#open.writer;
    this.#closeItem();
    const phase = type === "message" ? this.phase : undefined;
    this.#open = { type, writer: this.#reply.openText({ type, phase }) };
    return this.#open.writer;
  }

  #closeItem(): void {
    this.#open?.writer.close();
    this.#open = undefined;
  }
}
