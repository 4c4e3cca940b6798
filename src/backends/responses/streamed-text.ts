import type { JsonObject } from "../../base/json.ts";
import type { Logprob } from "../../protocol/content.ts";
import { quote } from "../../protocol/errors.ts";
import type { PartKind } from "../../protocol/events.ts";
import type { TextWriter } from "../../turn/backend.ts";
import { type StreamAddress, type StreamContext, StreamedItem } from "./streamed-item.ts";
import type { UpstreamPart, UpstreamText } from "./upstream-events.ts";

/** What has been sent of an item's content, or of its summary. */
interface SentText {
  all: string;
  /** The text of the last part. */
  part: string;
  /**
   * Whether the next text opens a new part. Parts open lazily, so an upstream's empty parts are
   * dropped.
   */
  startsPart: boolean;
  partHasLogprobs: boolean;
}

function nothingSent(): SentText {
  return { all: "", part: "", startsPart: false, partHasLogprobs: false };
}

/** A message or a reasoning item. */
export class StreamedText extends StreamedItem {
  readonly #writer: TextWriter;
  readonly #content = nothingSent();
  readonly #summary = nothingSent();
  #summaryIndex: number | undefined;
  /** Annotations that came before the first text of their part. */
  readonly #early: JsonObject[] = [];
  #annotations = 0;
  #annotationsBeforePart = 0;

  constructor(item: UpstreamText, address: StreamAddress, context: StreamContext) {
    super(item.type, address, context);
    this.#writer = this.reply.openText({ type: item.type, phase: item.phase });
    this.#writer.native.id = item.id;
  }

  get text(): string {
    return this.#content.all;
  }

  hasSameContent({ content = [] }: UpstreamText): boolean {
    return this.text !== "" && equalsIgnoringSpaces(content.map(textOf).join(""), this.text);
  }

  nextPart(list: "content" | "summary"): void {
    const sent = list === "summary" ? this.#summary : this.#content;
    sent.part = "";
    sent.startsPart = true;
    sent.partHasLogprobs = false;
    this.#annotationsBeforePart = this.#annotations;
  }

  /** Some providers mark a new summary part by its index alone. `content_index` is not reliable. */
  atSummary(index: number | undefined): void {
    if (index !== this.#summaryIndex) this.nextPart("summary");
    this.#summaryIndex = index;
  }

  append(kind: PartKind, text: string, logprobs?: Logprob[]): void {
    // A token that is half a character has a logprob and no text.
    const hasLogprobs = kind === "output_text" && Boolean(logprobs?.length);
    if (text === "" && !hasLogprobs) return;
    if (!this.#writer.isOpen) {
      if (this.type === "reasoning" || text === "") return;
      throw this.errors.mismatch(`it added ${quote(text)} to a message that was done`);
    }

    const sent = this.#sentOf(kind);
    if (sent.startsPart) this.#writer.startPart(kind);
    sent.startsPart = false;
    sent.all += text;
    sent.part += text;
    sent.partHasLogprobs ||= hasLogprobs;
    this.#writer.write(kind, text, logprobs);
    if (this.#early.length > 0) this.#sendEarly();
  }

  annotate(annotation: JsonObject): void {
    if (!this.#writer.isOpen) return;
    this.#annotations++;
    this.#early.push(annotation);
    if (!this.#content.startsPart) this.#sendEarly();
  }

  #sendEarly(): void {
    for (const annotation of this.#early.splice(0)) this.#writer.annotate(annotation);
  }

  /**
   * Sends what a part's done event has beyond its deltas. The item's done event checks the rest.
   */
  applyPart(kind: PartKind, part: UpstreamPart): void {
    const text = textOf(part);
    const { part: sent, partHasLogprobs } = this.#sentOf(kind);
    if (!text.startsWith(sent)) {
      // Without part events, what was sent may hold earlier parts too.
      const isKnown = withoutSpaces(this.text).includes(withoutSpaces(text));
      if (
        isKnown ||
        this.type === "reasoning" ||
        withoutSpaces(text).startsWith(withoutSpaces(this.text))
      )
        return;
      throw this.errors.mismatch(`it streamed ${quote(sent)}, then gave ${quote(text)}`);
    }
    if (!this.#writer.isOpen) return;

    this.append(kind, text.slice(sent.length), partHasLogprobs ? undefined : part.logprobs);
    const known = this.#annotations - this.#annotationsBeforePart;
    for (const annotation of part.annotations?.slice(known) ?? []) this.annotate(annotation);
  }

  /**
   * Checks what was streamed against a later snapshot of the item, from a done event or the
   * terminal response, and writes whatever the stream lacked.
   */
  applySnapshot(item: UpstreamText): void {
    const { native } = this.#writer;
    this.noteId(item.id);
    if (this.#writer.isOpen) this.#writer.phase ??= item.phase;

    // OpenAI encrypts each snapshot anew and binds it to that snapshot's id, so the first pair is
    // kept.
    if (!native.opaque) {
      native.id = item.id ?? native.id;
      if (item.encrypted_content) native.opaque = { encrypted_content: item.encrypted_content };
    }

    this.#applyParts("content", item.content ?? []);
    this.#applyParts("summary", item.summary ?? []);

    const last = item.content?.at(-1);
    if (last && textOf(last) === this.#content.part && !this.#content.partHasLogprobs) {
      this.append(this.kindOf(last), "", last.logprobs);
    }
  }

  close(): void {
    if (this.#writer.isOpen) this.#sendEarly();
    this.#writer.close();
  }

  kindOf(part: UpstreamPart): PartKind {
    if (this.type === "reasoning") return "reasoning_text";
    return part.type === "refusal" ? "refusal" : "output_text";
  }

  #applyParts(list: "content" | "summary", parts: UpstreamPart[]): void {
    const streamed = (list === "summary" ? this.#summary : this.#content).all;
    const final = parts.map(textOf).join("");
    const isExtension = final.startsWith(streamed) && final.trimEnd() !== streamed.trimEnd();

    if (isExtension && streamed !== "") this.reply.repaired("text_extended");
    if (
      !isExtension &&
      this.type === "message" &&
      final !== "" &&
      !equalsIgnoringSpaces(final, streamed)
    ) {
      throw this.errors.mismatch(`it streamed ${quote(streamed)}, then gave ${quote(final)}`);
    }

    let offset = 0;
    let annotations = 0;
    for (const part of parts) {
      const text = textOf(part);
      const isUnsent = offset >= streamed.length;
      if (isExtension) {
        if (isUnsent) this.nextPart(list);
        const kind = list === "summary" ? "summary_text" : this.kindOf(part);
        const rest = text.slice(Math.max(0, streamed.length - offset));
        this.append(kind, rest, isUnsent ? part.logprobs : undefined);
      }
      for (const annotation of part.annotations ?? []) {
        if (annotations++ >= this.#annotations) this.annotate(annotation);
      }
      offset += text.length;
    }
  }

  #sentOf(kind: PartKind): SentText {
    return kind === "summary_text" ? this.#summary : this.#content;
  }
}

export function textOf(part: UpstreamPart): string {
  return part.text ?? part.refusal ?? "";
}

/**
 * Compares texts without their white space. Engines that parse their output a second time for the
 * terminal response trim it differently.
 */
export function equalsIgnoringSpaces(one: string, other: string): boolean {
  return one === other || withoutSpaces(one) === withoutSpaces(other);
}

function withoutSpaces(text: string): string {
  return text.replace(/\s+/g, "");
}
