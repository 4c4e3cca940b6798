import type { ReceivedEvent } from "../events/read-events.ts";
import { isNonEmptyString, numberOf, objectOf } from "../json.ts";
import { show } from "../report/describe.ts";
import type { ReportFinding } from "../report/finding.ts";
import { checkAnnouncement } from "./check-fields.ts";
import { ITEM_EVENTS } from "./item-events.ts";
import { TrackedItem } from "./tracked-item.ts";

export interface OutputItems {
  /** The items, in the order in which they were announced. */
  items: readonly TrackedItem[];
  /**
   * The number of items in the response. It is undefined for a resumed stream that began after the
   * last item was announced.
   */
  length: number | undefined;
}

/** Rebuilds the output items as a client would, by passing each event to the item that it names. */
export function trackItems(
  events: readonly ReceivedEvent[],
  report: ReportFinding,
  isResumed = false,
): OutputItems {
  const firstIndex = isResumed ? firstAnnouncedIndex(events) : 0;
  const output = new TrackedOutput(firstIndex ?? 0, report);
  const earlier = new Map<number, TrackedItem>();

  for (const event of events) {
    const { type, position, body } = event;
    const effect = ITEM_EVENTS.get(type);
    const index = numberOf(body.output_index);

    // For an item that began before the recording did, only the done event can be checked.
    if (isResumed && index !== undefined && index < (firstIndex ?? Infinity)) {
      if (type !== "response.output_item.done") continue;

      const done = { position, item: objectOf(body.item) };
      earlier.set(index, TrackedItem.whole(index, done, report));
      continue;
    }

    if (type === "response.output_item.added") {
      output.announce(event);
    } else if (type === "response.output_item.done") {
      const { id, call_id } = objectOf(body.item);
      output.findOpen(event, id, call_id)?.close(event);
    } else if (effect) {
      output.findOpen(event, body.item_id)?.accept(event, effect);
    } else if (body.item_id !== undefined || body.output_index !== undefined) {
      output.findOpen(event, body.item_id);
    }
  }

  return {
    items: [...earlier.values(), ...output.items],
    length: firstIndex === undefined ? undefined : firstIndex + output.items.length,
  };
}

function firstAnnouncedIndex(events: readonly ReceivedEvent[]): number | undefined {
  const added = events.find(({ type }) => type === "response.output_item.added");

  return added && (numberOf(added.body.output_index) ?? 0);
}

class TrackedOutput {
  readonly items: TrackedItem[] = [];

  readonly #byId = new Map<unknown, TrackedItem>();
  readonly #byCallId = new Map<unknown, TrackedItem>();
  readonly #firstIndex: number;
  readonly #report: ReportFinding;

  constructor(firstIndex: number, report: ReportFinding) {
    this.#firstIndex = firstIndex;
    this.#report = report;
  }

  announce({ position, body }: ReceivedEvent): void {
    const added = { position, item: objectOf(body.item) };
    const item = new TrackedItem(this.#firstIndex + this.items.length, added, this.#report);

    if (body.output_index !== item.index) {
      const message = `expected output_index ${item.index}, got ${show(body.output_index)}`;
      this.#report("item-index", position, message);
    }

    checkAnnouncement(added, this.#report);

    const { id, call_id } = added.item;
    const duplicate = this.#byId.get(id);

    if (duplicate) {
      const message = `${item.label} and ${duplicate.label} both have the id ${show(id)}`;
      this.#report("item-id-unique", position, message);
    } else if (isNonEmptyString(id)) {
      this.#byId.set(id, item);
    }

    if (isNonEmptyString(call_id)) this.#byCallId.set(call_id, item);
    this.items.push(item);
  }

  findOpen(event: ReceivedEvent, id: unknown, callId = id): TrackedItem | undefined {
    const item = this.#find(event, id, callId);
    if (!item?.done) return item;

    const message = `${event.type} follows the done event of ${item.label} at ${item.done.position}`;
    this.#report("item-done-last", event.position, message);

    return undefined;
  }

  /**
   * Finds an event's item by its id, index or `call_id`. One match is enough, so that a single
   * wrong field gives a single finding.
   */
  #find(event: ReceivedEvent, id: unknown, callId: unknown): TrackedItem | undefined {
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
      // A done event with a new id is left out here, because `TrackedItem.close` reports it.
      const message = `${claim}, but the id of ${item.label} is ${show(item.added.item.id)}`;
      this.#report("item-reference", position, message);
    }

    return item;
  }
}
