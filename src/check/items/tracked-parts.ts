import type { JsonObject } from "../../base/json.ts";
import type { ReceivedEvent } from "../events/read-events.ts";
import { isEmptyList, listOf, objectOf } from "../json.ts";
import { findDifference, show } from "../report/describe.ts";
import type { ReportFinding } from "../report/finding.ts";
import type { PartListName } from "./item-events.ts";

interface TrackedPart {
  label: string;
  type: unknown;
  text: TrackedText;
  annotations: unknown[];
  doneAt?: number;
}

/** One item's content or summary, as a client builds it from the events. */
export class TrackedParts {
  readonly #name: PartListName;
  readonly #report: ReportFinding;
  readonly #parts: TrackedPart[] = [];

  constructor(name: PartListName, report: ReportFinding) {
    this.#name = name;
    this.#report = report;
  }

  add({ position, body }: ReceivedEvent): void {
    const expected = this.#parts.length;
    const index = body[`${this.#name}_index`];

    if (index !== expected) {
      const message = `expected ${this.#name}_index ${expected}, got ${show(index)}`;
      this.#report("part-index", position, message);
    }

    const part = objectOf(body.part);
    const text = new TrackedText(part.type === "refusal" ? "refusal" : "text", this.#report);

    if (part[text.field] !== "") {
      const message = `expected ${text.field} "", got ${show(part[text.field])}`;
      this.#report("part-starts-empty", position, message);
    }

    if (part.type === "output_text" && !isEmptyList(part.annotations)) {
      const message = `expected annotations [], got ${show(part.annotations)}`;
      this.#report("part-starts-empty", position, message);
    }

    const label = `${this.#name}[${expected}]`;
    this.#parts.push({ label, type: part.type, text, annotations: [] });
  }

  acceptText(event: ReceivedEvent, partType: string): void {
    this.#findOpen(event, partType)?.text.accept(event);
  }

  annotate(event: ReceivedEvent, partType: string): void {
    const part = this.#findOpen(event, partType);
    if (!part) return;

    const index = event.body.annotation_index;

    if (index !== part.annotations.length) {
      const message = `expected annotation_index ${part.annotations.length}, got ${show(index)}`;
      this.#report("annotations-add-up", event.position, message);
    }

    part.annotations.push(event.body.annotation);
  }

  close(event: ReceivedEvent): void {
    const whole = objectOf(event.body.part);
    const part = this.#findOpen(event, whole.type);
    if (!part) return;

    part.doneAt = event.position;
    part.text.expectDoneBefore(event);
    this.#compareContent(part, whole, event);
    this.#checkOffsets(part, event);
  }

  expectClosedBefore({ type, position }: ReceivedEvent): void {
    for (const { label, doneAt } of this.#parts) {
      if (doneAt === undefined) this.#report("part-done", position, `${label} is open at ${type}`);
    }
  }

  /** Reports where the parts that a finished item lists differ from those that were streamed. */
  compareWith(item: JsonObject, event: ReceivedEvent): void {
    const listed = listOf(item[this.#name]);

    if (listed.length !== this.#parts.length) {
      const announced = `${this.#parts.length} ${this.#name} parts were announced`;
      const message = `${announced}, but ${event.type} lists ${listed.length}`;
      this.#report("part-announced", event.position, message);
      return;
    }

    for (const [index, part] of this.#parts.entries()) {
      const whole = objectOf(listed[index]);

      this.#compareType(part, whole.type, event);
      this.#compareContent(part, whole, event);
    }
  }

  #findOpen(event: ReceivedEvent, partType: unknown): TrackedPart | undefined {
    const { type, position, body } = event;
    const index = body[`${this.#name}_index`];
    // If the index is missing, assume the latest part, so that its text is not reported as wrong
    // too.
    const part = typeof index === "number" ? this.#parts[index] : this.#parts.at(-1);

    if (!part) {
      const announced = `${this.#parts.length} parts were announced`;
      const message = `${this.#name}_index in ${type} is ${show(index)}, but ${announced}`;
      this.#report("part-announced", position, message);
      return undefined;
    }

    if (typeof index !== "number") {
      const expected = `${this.#name}_index ${this.#parts.length - 1}`;
      this.#report("part-index", position, `expected ${expected} in ${type}, got ${show(index)}`);
    }

    if (part.doneAt !== undefined) {
      const message = `${type} follows the done event of ${part.label} at ${part.doneAt}`;
      this.#report("part-done-last", position, message);
      return undefined;
    }

    this.#compareType(part, partType, event);

    return part;
  }

  #compareType(part: TrackedPart, claimed: unknown, { type, position }: ReceivedEvent): void {
    if (claimed === part.type) return;

    const message = `${part.label} was ${show(part.type)}, but ${show(claimed)} in ${type}`;
    this.#report("part-type", position, message);
  }

  #compareContent(part: TrackedPart, whole: JsonObject, event: ReceivedEvent): void {
    part.text.compareWith(whole, event);

    const annotations = listOf(whole.annotations);

    if (annotations.length !== part.annotations.length) {
      const streamed = `${part.annotations.length} annotations were streamed`;
      const message = `${streamed}, but ${event.type} has ${annotations.length}`;
      this.#report("annotations-add-up", event.position, message);
      return;
    }

    const difference = findDifference("annotations", part.annotations, annotations);

    if (difference) {
      const { path, before, after } = difference;
      const message = `${path} was streamed as ${before}, but is ${after} in ${event.type}`;
      this.#report("annotations-add-up", event.position, message);
    }
  }

  #checkOffsets({ label, text, annotations }: TrackedPart, { position }: ReceivedEvent): void {
    for (const [at, annotation] of annotations.entries()) {
      const { index, start_index = index, end_index = index } = objectOf(annotation);
      if (typeof start_index !== "number" || typeof end_index !== "number") continue;
      if (start_index >= 0 && start_index <= end_index && end_index <= text.length) continue;

      const span = `annotation ${at} spans ${start_index} to ${end_index}`;
      this.#report(
        "annotation-in-text",
        position,
        `${span}, but ${label} has ${text.length} characters`,
      );
    }
  }
}

/** The text that a client accumulates from the deltas of one part, or of one call's input. */
export class TrackedText {
  /** The position of the text's own done event. */
  doneAt: number | undefined;

  /** The field that holds the whole text, in done events, parts and items alike. */
  readonly field: string;

  readonly #report: ReportFinding;
  #text = "";
  #logprobs = 0;

  constructor(field: string, report: ReportFinding) {
    this.field = field;
    this.#report = report;
  }

  get length(): number {
    return this.#text.length;
  }

  /** Takes one of the text's `.delta` events, or its `.done` event. */
  accept(event: ReceivedEvent): void {
    const { type, position, body } = event;

    if (this.doneAt !== undefined) {
      const message = `${type} follows the done event at ${this.doneAt}`;
      this.#report("text-done-last", position, message);
    } else if (type.endsWith(".done")) {
      this.doneAt = position;
      this.compareWith(body, event);
    } else if (typeof body.delta === "string") {
      this.#text += body.delta;
      this.#logprobs += listOf(body.logprobs).length;
    } else {
      this.#report("deltas-add-up", position, `expected a string delta, got ${show(body.delta)}`);
    }
  }

  /**
   * Reports where the full text in a done event, part or item differs from the sum of the deltas.
   */
  compareWith(whole: JsonObject, { type, position }: ReceivedEvent): void {
    const difference = findDifference(this.field, this.#text, whole[this.field]);

    if (difference) {
      const { path, before, after } = difference;
      const message = `the deltas add up to ${before}, but ${path} in ${type} is ${after}`;
      this.#report("deltas-add-up", position, message);
    }

    const logprobs = listOf(whole.logprobs).length;

    if (logprobs !== this.#logprobs) {
      const message = `the deltas had ${this.#logprobs} logprobs, but ${type} has ${logprobs}`;
      this.#report("logprobs-add-up", position, message);
    }
  }

  expectDoneBefore({ type, position }: ReceivedEvent): void {
    if (this.doneAt === undefined) {
      this.#report("text-done", position, `no done event for ${this.field} came before ${type}`);
    }
  }
}
