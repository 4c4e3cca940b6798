import { checkAnnouncement } from "./check-announcement.ts";
import { show } from "./describe.ts";
import type { Report } from "./finding.ts";
import { ITEM_EVENTS } from "./item-events.ts";
import { isName, numberOf, objectOf } from "./json.ts";
import type { StreamEvent } from "./read-events.ts";
import { StreamedItem } from "./streamed-item.ts";

export interface FollowedOutput {
  /** In announced order. */
  items: readonly StreamedItem[];
  /** How many the response has, unless a resumed stream began after the last was announced. */
  length: number | undefined;
}

/** Hands each event to the item that it names. */
export function followItems(
  events: readonly StreamEvent[],
  report: Report,
  isResumed = false,
): FollowedOutput {
  const firstIndex = isResumed ? firstAnnouncedIndex(events) : 0;
  const output = new StreamedOutput(firstIndex ?? 0, report);
  const earlier = new Map<number, StreamedItem>();

  for (const event of events) {
    const { type, position, body } = event;
    const meaning = ITEM_EVENTS.get(type);
    const index = numberOf(body.output_index);

    // Of an item that began before the recording, only its end can be checked.
    if (isResumed && index !== undefined && index < (firstIndex ?? Infinity)) {
      if (type !== "response.output_item.done") continue;

      const done = { position, item: objectOf(body.item) };
      earlier.set(index, StreamedItem.whole(index, done, report));
      continue;
    }

    if (type === "response.output_item.added") {
      output.announce(event);
    } else if (type === "response.output_item.done") {
      const { id, call_id } = objectOf(body.item);
      output.findOpen(event, id, call_id)?.close(event);
    } else if (meaning) {
      output.findOpen(event, body.item_id)?.accept(event, meaning);
    } else if (body.item_id !== undefined || body.output_index !== undefined) {
      output.findOpen(event, body.item_id);
    }
  }

  return {
    items: [...earlier.values(), ...output.items],
    length: firstIndex === undefined ? undefined : firstIndex + output.items.length,
  };
}

function firstAnnouncedIndex(events: readonly StreamEvent[]): number | undefined {
  const added = events.find(({ type }) => type === "response.output_item.added");

  return added && (numberOf(added.body.output_index) ?? 0);
}

class StreamedOutput {
  readonly items: StreamedItem[] = [];

  readonly #byId = new Map<unknown, StreamedItem>();
  readonly #byCallId = new Map<unknown, StreamedItem>();
  readonly #firstIndex: number;
  readonly #report: Report;

  constructor(firstIndex: number, report: Report) {
    this.#firstIndex = firstIndex;
    this.#report = report;
  }

  announce({ position, body }: StreamEvent): void {
    const added = { position, item: objectOf(body.item) };
    const item = new StreamedItem(this.#firstIndex + this.items.length, added, this.#report);

    if (body.output_index !== item.index) {
      const message = `expected output_index ${item.index}, got ${show(body.output_index)}`;
      this.#report("item-index", position, message);
    }

    checkAnnouncement(added, this.#report);

    const { id, call_id } = added.item;
    const namesake = this.#byId.get(id);

    if (namesake) {
      const message = `${item.label} and ${namesake.label} both have the id ${show(id)}`;
      this.#report("item-id-unique", position, message);
    } else if (isName(id)) {
      this.#byId.set(id, item);
    }

    if (isName(call_id)) this.#byCallId.set(call_id, item);
    this.items.push(item);
  }

  findOpen(event: StreamEvent, id: unknown, callId = id): StreamedItem | undefined {
    const item = this.#find(event, id, callId);
    if (!item?.done) return item;

    const message = `${event.type} follows the done event of ${item.label} at ${item.done.position}`;
    this.#report("item-done-last", event.position, message);

    return undefined;
  }

  /** Any of id, index and call_id is enough to go on with, so one wrong field is one finding. */
  #find(event: StreamEvent, id: unknown, callId: unknown): StreamedItem | undefined {
    const { type, position, body } = event;
    const index = body.output_index;
    const atIndex = typeof index === "number" ? this.items[index - this.#firstIndex] : undefined;
    if (atIndex && atIndex.added.item.id === id) return atIndex;

    const item = this.#byId.get(id) ?? atIndex ?? this.#byCallId.get(callId);
    const claim = `${type} names ${show(id)} at output_index ${show(index)}`;

    if (!item) {
      this.#report("item-announced", position, `${claim}, which was not announced`);
    } else if (item.added.item.id === id) {
      const message = `expected output_index ${item.index} in ${type}, got ${show(index)}`;
      this.#report("item-reference", position, message);
    } else if (item !== atIndex || type !== "response.output_item.done") {
      // A done item with a new id has changed its identity, which closing it reports.
      const message = `${claim}, but the id of ${item.label} is ${show(item.added.item.id)}`;
      this.#report("item-reference", position, message);
    }

    return item;
  }
}
