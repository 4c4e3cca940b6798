import { checkWholeItem } from "./check-whole-item.ts";
import { findDifference, show } from "./describe.ts";
import type { Report } from "./finding.ts";
import type { ItemEvent, PartListName } from "./item-events.ts";
import { type JsonObject, objectOf } from "./json.ts";
import type { StreamEvent } from "./read-events.ts";
import { StreamedParts } from "./streamed-parts.ts";
import { StreamedText } from "./streamed-text.ts";

export const IDENTITY_FIELDS = ["id", "type", "call_id", "name"];

/** The calls whose input arrives in deltas, and the field that holds it. */
export const INPUT_FIELDS: ReadonlyMap<unknown, string> = new Map([
  ["function_call", "arguments"],
  ["custom_tool_call", "input"],
]);

/** These have a `call_id` too, but are a tool's output or a call that only a server runs. */
const SERVER_ITEMS = /_output$|^(program|clock_call|multi_agent_call)$/;

/** An item as one event gave it. */
export interface Snapshot {
  position: number;
  item: JsonObject;
}

/** One output item, as a client builds it from the events. */
export class StreamedItem {
  readonly index: number;
  readonly added: Snapshot;
  done: Snapshot | undefined;

  /** Present for a call whose input arrives in deltas. */
  readonly input: StreamedText | undefined;

  readonly #parts: Record<PartListName, StreamedParts>;
  readonly #report: Report;

  constructor(index: number, added: Snapshot, report: Report) {
    const inputField = INPUT_FIELDS.get(added.item.type);

    this.index = index;
    this.added = added;
    this.input = inputField ? new StreamedText(inputField, report) : undefined;
    this.#report = report;
    this.#parts = {
      content: new StreamedParts("content", report),
      summary: new StreamedParts("summary", report),
    };
  }

  /** An item that is known only as it ended. */
  static whole(index: number, done: Snapshot, report: Report): StreamedItem {
    const item = new StreamedItem(index, done, report);
    item.done = done;
    return item;
  }

  get label(): string {
    return `output[${this.index}]`;
  }

  /** Whether the client is to run this item and answer it. */
  get isCall(): boolean {
    const { type, call_id, execution } = this.added.item;
    return (
      typeof call_id === "string" && execution !== "server" && !SERVER_ITEMS.test(String(type))
    );
  }

  get hasParts(): boolean {
    return this.added.item.type === "message" || this.added.item.type === "reasoning";
  }

  accept(event: StreamEvent, meaning: ItemEvent): void {
    if (meaning.kind === "call-input") {
      this.#acceptInput(event, meaning.itemType);
      return;
    }

    const parts = this.#parts[meaning.list];

    switch (meaning.kind) {
      case "part-added":
        parts.add(event);
        break;
      case "part-text":
        parts.acceptText(event, meaning.partType);
        break;
      case "annotation":
        parts.annotate(event, meaning.partType);
        break;
      case "part-done":
        parts.close(event);
        break;
    }
  }

  close(event: StreamEvent): void {
    const item = objectOf(event.body.item);

    this.compareIdentity(item, event);
    this.compareContent(item, event);
    checkWholeItem(this.label, { position: event.position, item }, this.#report);

    for (const parts of Object.values(this.#parts)) parts.expectClosedBefore(event);
    if (item.status !== "incomplete") this.input?.expectDoneBefore(event);

    this.done = { position: event.position, item };
  }

  /** Holds a later version of the item to the latest that the client has seen. */
  compareIdentity(later: JsonObject, event: StreamEvent, fields = IDENTITY_FIELDS): void {
    const { item } = this.done ?? this.added;

    for (const field of fields) {
      const difference = findDifference(`${this.label}.${field}`, item[field], later[field]);
      if (!difference) continue;

      const { path, before, after } = difference;
      const message = `${path} was ${before}, but is ${after} in ${event.type}`;
      this.#report("item-identity-stable", event.position, message);
    }
  }

  /** Holds a whole item to what was streamed of it. */
  compareContent(whole: JsonObject, event: StreamEvent): void {
    this.input?.compareWith(whole, event);

    if (this.hasParts) {
      for (const parts of Object.values(this.#parts)) parts.compareWith(whole, event);
    }
  }

  #acceptInput(event: StreamEvent, itemType: string): void {
    const { type } = this.added.item;

    if (type !== itemType) {
      const message = `${event.type} is for a ${itemType}, but ${this.label} is ${show(type)}`;
      this.#report("item-reference", event.position, message);
      return;
    }

    if (event.body.name !== undefined) this.compareIdentity(event.body, event, ["name"]);
    this.input?.accept(event);
  }
}
