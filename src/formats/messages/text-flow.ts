import type { JsonObject } from "../../base/json.ts";
import type { Logprob } from "../../protocol/content.ts";
import type { ReplyWriter, TextStart, TextWriter } from "../../turn/backend.ts";

/** Cuts a reply's flat run of text and reasoning into items: a new one at each change. */
export class TextFlow {
  /** That of the next message. */
  phase: string | undefined;
  /** All the text that has been said, without reasoning. */
  answer = "";
  readonly #reply: ReplyWriter;
  #open: { type: TextStart["type"]; writer: TextWriter } | undefined;
  /** Templates put blank lines around calls. These alone do not make a message. */
  #blank = "";
  #blankLogprobs: Logprob[] = [];
  #firstThought: TextWriter | undefined;
  /** OpenRouter sends its citations before the text that they belong to. */
  readonly #earlyAnnotations: JsonObject[] = [];

  constructor(reply: ReplyWriter) {
    this.#reply = reply;
  }

  say(text: string, logprobs: Logprob[] = []): void {
    this.answer += text;
    if (this.#open?.type === "message") {
      this.#open.writer.write("output_text", text, logprobs);
      return;
    }

    this.#blank += text;
    this.#blankLogprobs.push(...logprobs);
    if (text.trim() !== "") this.#flush();
  }

  refuse(text: string): void {
    this.#writerFor("message").write("refusal", text);
  }

  annotate(annotation: JsonObject): void {
    if (this.#open?.type === "message") this.#open.writer.annotate(annotation);
    else this.#earlyAnnotations.push(annotation);
  }

  /** `field` is where the text arrived, and so where the upstream will want it back. */
  think(text: string, field?: string): void {
    if (text === "") return;
    const writer = this.#writerFor("reasoning");
    writer.native.field ??= field;
    writer.write("reasoning_text", text);
    this.#firstThought ??= writer;
  }

  get hasThought(): boolean {
    return this.#firstThought !== undefined;
  }

  /** Keeps the turn's signed reasoning with its first reasoning item, or else with an empty one. */
  sign(opaque: JsonObject): void {
    this.#firstThought ??= this.#writerFor("reasoning");
    this.#firstThought.native.opaque = opaque;
  }

  /** A call or another message begins, which ends the text before it. */
  interrupt(): void {
    this.#closeItem();
    this.#blank = "";
    this.#blankLogprobs = [];
  }

  end(hasCalls: boolean): void {
    if (this.#blank !== "" && !hasCalls) this.#flush();
    this.#closeItem();
  }

  #flush(): void {
    const writer = this.#writerFor("message");
    writer.write("output_text", this.#blank, this.#blankLogprobs);
    for (const annotation of this.#earlyAnnotations.splice(0)) writer.annotate(annotation);
    this.#blank = "";
    this.#blankLogprobs = [];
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
