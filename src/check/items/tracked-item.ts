import type { JsonObject } from "../../base/json.ts";
import type { ReceivedEvent } from "../events/read-events.ts";
import { objectOf } from "../json.ts";
import { findDifference, show } from "../report/describe.ts";
import type { ReportFinding } from "../report/finding.ts";
import { checkWholeItem } from "./check-fields.ts";
import { INPUT_FIELDS, type ItemEventEffect, type PartListName } from "./item-events.ts";
import { TrackedParts, TrackedText } from "./tracked-parts.ts";

export const IDENTITY_FIELDS = ["id", "type", "call_id", "name"];

/**
 * Types that have a `call_id` but that a client does not run: tool outputs, and calls that only a
 * server runs. This is a pattern because other gateways emit types that Callsign does not know.
 */
const SERVER_ITEMS = /_output$|^(program|clock_call|multi_agent_call)$/;

/** An item as it appeared in the event at `position`. */
export interface ItemSnapshot {
  position: number;
  item: JsonObject;
}

/** One output item, as a client builds it from the events. */
export class TrackedItem {
  readonly index: number;
  readonly added: ItemSnapshot;
  done: ItemSnapshot | undefined;

  /** The accumulated input, if the item is a call whose input arrives in deltas. */
  readonly input: TrackedText | undefined;

  /** The same for a hosted call, which may also come whole. So it begins with the first delta. */
  #hostedInput: TrackedText | undefined;

  readonly #parts: Record<PartListName, TrackedParts>;
  readonly #report: ReportFinding;

  constructor(index: number, added: ItemSnapshot, report: ReportFinding) {
    const inputField = INPUT_FIELDS.get(added.item.type);

    this.index = index;
    this.added = added;
    this.input = inputField ? new TrackedText(inputField, report) : undefined;
    this.#report = report;
    this.#parts = {
      content: new TrackedParts("content", report),
      summary: new TrackedParts("summary", report),
    };
  }

  /** Creates an item of which only the final state is known. */
  static whole(index: number, done: ItemSnapshot, report: ReportFinding): TrackedItem {
    const item = new TrackedItem(index, done, report);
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

  accept(event: ReceivedEvent, effect: ItemEventEffect): void {
    if ("itemType" in effect) {
      this.#acceptForCall(event, effect);
      return;
    }

    const parts = this.#parts[effect.list];

    switch (effect.kind) {
      case "part-added":
        parts.add(event);
        break;
      case "part-text":
        parts.acceptText(event, effect.partType);
        break;
      case "annotation":
        parts.annotate(event, effect.partType);
        break;
      case "part-done":
        parts.close(event);
        break;
    }
  }

  close(event: ReceivedEvent): void {
    const item = objectOf(event.body.item);

    this.compareIdentity(item, event);
    this.compareContent(item, event);
    checkWholeItem(this.label, { position: event.position, item }, this.#report);

    for (const parts of Object.values(this.#parts)) parts.expectClosedBefore(event);
    if (item.status !== "incomplete") this.input?.expectDoneBefore(event);

    this.done = { position: event.position, item };
  }

  /**
   * Reports the identity fields of `later` that differ from the last version that the client saw.
   */
  compareIdentity(later: JsonObject, event: ReceivedEvent, fields = IDENTITY_FIELDS): void {
    const { item } = this.done ?? this.added;

    for (const field of fields) {
      const difference = findDifference(`${this.label}.${field}`, item[field], later[field]);
      if (!difference) continue;

      const { path, before, after } = difference;
      const message = `${path} was ${before}, but is ${after} in ${event.type}`;
      this.#report("item-identity-stable", event.position, message);
    }
  }

  /** Reports where the content of a finished item differs from what was streamed. */
  compareContent(whole: JsonObject, event: ReceivedEvent): void {
    this.input?.compareWith(whole, event);
    this.#hostedInput?.compareWith(whole, event);

    if (this.hasParts) {
      for (const parts of Object.values(this.#parts)) parts.compareWith(whole, event);
    }
  }

  #acceptForCall(
    event: ReceivedEvent,
    effect: Extract<ItemEventEffect, { itemType: string }>,
  ): void {
    const { type } = this.added.item;
    const { itemType } = effect;

    if (type !== itemType) {
      const message = `${event.type} is for a ${itemType}, but ${this.label} is ${show(type)}`;
      this.#report("item-reference", event.position, message);
      return;
    }

    if (effect.kind === "call-input") {
      if (event.body.name !== undefined) this.compareIdentity(event.body, event, ["name"]);
      this.input?.accept(event);
    } else if (effect.kind === "hosted-input") {
      if (typeof event.body.delta === "string") {
        this.#hostedInput ??= new TrackedText(effect.field, this.#report);
      }
      this.#hostedInput?.accept(event);
    }
  }
}
