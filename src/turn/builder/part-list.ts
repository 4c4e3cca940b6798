import { GrowingText } from "../../base/growing-text.ts";
import type { JsonObject } from "../../base/json.ts";
import type { ContentPart, Logprob } from "../../protocol/content.ts";
import type {
  PartAddress,
  PartEvent,
  PartKind,
  TextDeltaEvent,
  TextDoneEvent,
} from "../../protocol/events.ts";
import type { ItemSlot } from "./draft.ts";

interface DraftPart {
  kind: PartKind;
  text: GrowingText;
  annotations: JsonObject[];
  logprobs: Logprob[];
  /** The fields that tell a client which part an event is about. */
  address: PartAddress;
}

const LISTS = {
  content: { events: "response.content_part", index: "content_index" },
  summary: { events: "response.reasoning_summary_part", index: "summary_index" },
} as const;

const TEXT_EVENTS: Record<
  PartKind,
  { delta: TextDeltaEvent["type"]; done: TextDoneEvent["type"] }
> = {
  output_text: { delta: "response.output_text.delta", done: "response.output_text.done" },
  refusal: { delta: "response.refusal.delta", done: "response.refusal.done" },
  reasoning_text: { delta: "response.reasoning_text.delta", done: "response.reasoning_text.done" },
  summary_text: {
    delta: "response.reasoning_summary_text.delta",
    done: "response.reasoning_summary_text.done",
  },
};

/** An item's `content` or `summary`: a list of parts, of which only the last can be open. */
export class PartList {
  readonly #slot: ItemSlot;
  readonly #itemId: string;
  readonly #names: (typeof LISTS)[keyof typeof LISTS];
  readonly #parts: DraftPart[] = [];
  #open: DraftPart | undefined;

  constructor(slot: ItemSlot, itemId: string, list: keyof typeof LISTS) {
    this.#slot = slot;
    this.#itemId = itemId;
    this.#names = LISTS[list];
  }

  start(kind: PartKind): DraftPart {
    this.close();

    const address = {
      item_id: this.#itemId,
      output_index: this.#slot.index,
      [this.#names.index]: this.#parts.length,
    };
    const part: DraftPart = {
      kind,
      text: new GrowingText(),
      annotations: [],
      logprobs: [],
      address,
    };
    this.#parts.push(part);
    this.#open = part;
    this.#slot.emit({ type: `${this.#names.events}.added`, ...address, part: toWire(part) });
    return part;
  }

  write(kind: PartKind, delta: string, logprobs: Logprob[] = []): void {
    const part = this.#partFor(kind);
    part.text.append(delta);
    for (const logprob of logprobs) part.logprobs.push(logprob);

    // The fields are listed because a spread is slow, and this runs for every token.
    const { item_id, output_index, content_index, summary_index } = part.address;
    this.#slot.emit({
      type: TEXT_EVENTS[kind].delta,
      item_id,
      output_index,
      content_index,
      summary_index,
      delta,
      logprobs: kind === "output_text" ? logprobs : undefined,
    });
  }

  annotate(annotation: JsonObject): void {
    const part = this.#partFor("output_text");
    this.#slot.emit({
      type: "response.output_text.annotation.added",
      ...part.address,
      annotation_index: part.annotations.push(annotation) - 1,
      annotation,
    });
  }

  close(): void {
    const part = this.#open;
    if (!part) return;
    this.#open = undefined;

    this.#slot.emit({
      type: TEXT_EVENTS[part.kind].done,
      ...part.address,
      [part.kind === "refusal" ? "refusal" : "text"]: part.text.toString(),
      logprobs: part.kind === "output_text" ? part.logprobs : undefined,
    });
    this.#slot.emit({ type: `${this.#names.events}.done`, ...part.address, part: toWire(part) });
  }

  textOf(kind: PartKind): string {
    return this.#parts.reduce(
      (text, part) => (part.kind === kind ? text + part.text.toString() : text),
      "",
    );
  }

  messageParts(): ContentPart[] {
    return this.#parts.map(toMessagePart);
  }

  reasoningParts() {
    return this.#parts.map(toReasoningPart);
  }

  #partFor(kind: PartKind): DraftPart {
    return this.#open?.kind === kind ? this.#open : this.start(kind);
  }
}

function toWire(part: DraftPart): PartEvent["part"] {
  const isMessagePart = part.kind === "output_text" || part.kind === "refusal";
  return isMessagePart ? toMessagePart(part) : toReasoningPart(part);
}

function toMessagePart({
  kind,
  text,
  annotations,
  logprobs,
}: DraftPart): ContentPart & PartEvent["part"] {
  return kind === "refusal"
    ? { type: "refusal", refusal: text.toString() }
    : {
        type: "output_text",
        text: text.toString(),
        annotations: [...annotations],
        logprobs: [...logprobs],
      };
}

function toReasoningPart({ kind, text }: DraftPart) {
  return { type: kind, text: text.toString() };
}
