import { StreamedCall } from "./streamed-call.ts";
import type { StreamAddress, StreamContext } from "./streamed-item.ts";
import { StreamedOther } from "./streamed-other.ts";
import { StreamedText } from "./streamed-text.ts";
import type { UpstreamCall, UpstreamItem, UpstreamText } from "./upstream-events.ts";

export type AnyStreamedItem = StreamedText | StreamedCall | StreamedOther;

export function isCallItem(item: UpstreamItem): item is UpstreamCall {
  return item.type === "function_call" || item.type === "custom_tool_call";
}

export function isTextItem(item: UpstreamItem): item is UpstreamText {
  return item.type === "message" || item.type === "reasoning";
}

/** The items of an upstream's stream, in the order of their arrival. */
export class StreamedItems {
  readonly all: AnyStreamedItem[] = [];
  readonly #context: StreamContext;

  constructor(context: StreamContext) {
    this.#context = context;
  }

  get calls(): StreamedCall[] {
    return this.all.filter((item) => item instanceof StreamedCall);
  }

  get others(): StreamedOther[] {
    return this.all.filter((item) => item instanceof StreamedOther);
  }

  /** Whether an announcement is a repeat, or comes after its item's first delta. */
  isOpen({ type, id }: UpstreamItem, index: number | undefined): boolean {
    return this.all.some(
      (each) => each.type === type && !each.isDone && each.index === index && each.hasId(id),
    );
  }

  open(item: UpstreamItem, index?: number): AnyStreamedItem {
    const address = { index, id: item.id };
    let streamed: AnyStreamedItem;
    if (isTextItem(item)) streamed = new StreamedText(item, address, this.#context);
    else if (isCallItem(item)) streamed = new StreamedCall(item, address, this.#context);
    else streamed = new StreamedOther(item, address, this.#context);

    this.#context.errors.checkLimit("upstream_reply_items", this.all.push(streamed));
    return streamed;
  }

  /**
   * Finds the item that an event is about. A known id is tried first, because some providers give
   * every item index 0. The index is tried next, because others give every event a new id.
   */
  find(
    { index, id }: StreamAddress,
    fits: (item: AnyStreamedItem) => boolean,
  ): AnyStreamedItem | undefined {
    const atIndex = (item: AnyStreamedItem) => index !== undefined && item.index === index;
    const last = (test: (item: AnyStreamedItem) => boolean) =>
      this.all.findLast((item) => fits(item) && test(item));

    return (
      last((item) => item.hasId(id) && atIndex(item)) ??
      last((item) => item.hasId(id)) ??
      last((item) => atIndex(item) && !item.isDone) ??
      last(atIndex) ??
      last((item) => !item.isDone && (index === undefined || item.index === undefined))
    );
  }
}

/** Applies a final snapshot to a streamed item, and marks the item as done. */
export function complete(streamed: AnyStreamedItem, item: UpstreamItem): void {
  if (isTextItem(item)) {
    if (!(streamed instanceof StreamedText)) return;
    streamed.applySnapshot(item);
    streamed.close();
  } else if (isCallItem(item)) {
    if (streamed instanceof StreamedCall) streamed.applySnapshot(item);
  } else if (streamed instanceof StreamedOther) {
    streamed.applySnapshot(item);
  }
  streamed.isDone = true;
}
