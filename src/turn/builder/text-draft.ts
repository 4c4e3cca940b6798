import type { JsonObject } from "../../base/json.ts";
import type { Logprob } from "../../protocol/content.ts";
import type { PartKind, ResponseEvent } from "../../protocol/events.ts";
import { mintItemId } from "../../protocol/ids.ts";
import { type Item, type ItemStatus, reasoningText } from "../../protocol/items.ts";
import type { TextStart, TextWriter } from "../backend.ts";
import type { NativeState } from "../history/entry.ts";
import type { Sealed } from "../history/seal.ts";
import type { ItemDraft, ItemSlot, ResponseOutcome } from "./draft.ts";
import { itemEvent } from "./draft.ts";
import { PartList } from "./part-list.ts";

export interface ReasoningOptions {
  /**
   * The client asked for a summary. If the upstream gives none, the reasoning text serves as one.
   */
  mirrorsSummary: boolean;
  seal(contents: Sealed): string;
}

/**
 * A message or a reasoning item. The last item of a response stays open even after its backend
 * has closed it, because only the ending tells whether the token limit cut it.
 */
export class TextDraft implements ItemDraft, TextWriter {
  readonly native: NativeState;
  readonly #slot: ItemSlot;
  readonly #type: "message" | "reasoning";
  readonly #id: string;
  readonly #content: PartList;
  readonly #summary: PartList;
  readonly #options: ReasoningOptions;
  phase: string | undefined;
  /** The kind of text that filled the summary first. The other kind is then kept out of it. */
  #summarySource: "reasoning_text" | "summary_text" | undefined;
  #sealed: { content: string; opaque: JsonObject | undefined } | undefined;
  #status: ItemStatus = "in_progress";
  isClosed = false;
  #isLast = true;

  constructor(slot: ItemSlot, start: TextStart, options: ReasoningOptions) {
    this.#options = options;
    this.native = slot.native;
    this.phase = start.phase;
    this.#slot = slot;
    this.#type = start.type;
    this.#id = mintItemId(start.type);
    this.#content = new PartList(slot, this.#id, "content");
    this.#summary = new PartList(slot, this.#id, "summary");
  }

  get isOpen(): boolean {
    return this.#status === "in_progress";
  }

  /** Whether opaque state arrived after the item had been sealed and sent. */
  get hasUnsealedState(): boolean {
    return this.#sealed !== undefined && this.#sealed.opaque !== this.native.opaque;
  }

  textOf(kind: PartKind): string {
    return this.#listFor(kind).textOf(kind);
  }

  startPart(kind: PartKind): void {
    if (this.#takes(kind)) this.#listFor(kind).start(kind);
  }

  write(kind: PartKind, text: string, logprobs?: Logprob[]): void {
    if ((text === "" && !logprobs?.length) || !this.#takes(kind)) return;
    this.#listFor(kind).write(kind, text, logprobs);
    if (kind === this.#summarySource && kind === "reasoning_text") {
      this.#summary.write("summary_text", text);
    }
  }

  annotate(annotation: JsonObject): void {
    this.#content.annotate(annotation);
  }

  close(): void {
    this.isClosed = true;
    if (!this.#isLast) this.#end("completed");
  }

  followed(): void {
    this.#isLast = false;
    if (this.isClosed) this.#end("completed");
  }

  settle(outcome: ResponseOutcome): void {
    const wasCut = outcome === "cut" ? this.#isLast : outcome === "failed" && !this.isClosed;
    this.#end(wasCut ? "incomplete" : "completed");
  }

  heldEvents(): ResponseEvent[] {
    return [];
  }

  snapshot(): Item {
    const id = this.#id;
    const status = this.#status;
    if (this.#type === "message") {
      const content = this.#content.messageParts();
      return { id, type: "message", status, role: "assistant", content, phase: this.phase };
    }
    return {
      id,
      type: "reasoning",
      status,
      summary: this.#summary.reasoningParts(),
      content: this.#content.reasoningParts(),
      encrypted_content: this.#sealed?.content,
    };
  }

  #takes(kind: PartKind): boolean {
    if (!this.#options.mirrorsSummary || kind === "output_text" || kind === "refusal") return true;
    this.#summarySource ??= kind;
    return kind === "reasoning_text" || this.#summarySource === "summary_text";
  }

  #listFor(kind: PartKind): PartList {
    return kind === "summary_text" ? this.#summary : this.#content;
  }

  #end(status: ItemStatus): void {
    if (!this.isOpen) return;
    this.#status = status;
    this.#content.close();
    this.#summary.close();
    if (this.#type === "reasoning") this.#seal();
    this.#slot.emit(itemEvent(this.#slot, "done", this.snapshot()));
  }

  #seal(): void {
    const { native } = this;
    const text = reasoningText(this.#content.reasoningParts());
    const content = this.#options.seal({ id: this.#id, native, text });
    this.#sealed = { content, opaque: native.opaque };
  }
}
