import { show } from "./describe.ts";
import type { Report } from "./finding.ts";
import type { PartListName } from "./item-events.ts";
import { isEmptyList, type JsonObject, listOf, objectOf } from "./json.ts";
import type { StreamEvent } from "./read-events.ts";
import { StreamedText } from "./streamed-text.ts";

interface Part {
  label: string;
  type: unknown;
  text: StreamedText;
  annotations: number;
  doneAt?: number;
}

/** One item's content or summary, as a client builds it from the events. */
export class StreamedParts {
  readonly #name: PartListName;
  readonly #report: Report;
  readonly #parts: Part[] = [];

  constructor(name: PartListName, report: Report) {
    this.#name = name;
    this.#report = report;
  }

  add({ position, body }: StreamEvent): void {
    const expected = this.#parts.length;
    const index = body[`${this.#name}_index`];

    if (index !== expected) {
      const message = `expected ${this.#name}_index ${expected}, got ${show(index)}`;
      this.#report("part-index", position, message);
    }

    const part = objectOf(body.part);
    const text = new StreamedText(part.type === "refusal" ? "refusal" : "text", this.#report);

    if (part[text.field] !== "") {
      const message = `expected ${text.field} "", got ${show(part[text.field])}`;
      this.#report("part-starts-empty", position, message);
    }

    if (part.type === "output_text" && !isEmptyList(part.annotations)) {
      const message = `expected annotations [], got ${show(part.annotations)}`;
      this.#report("part-starts-empty", position, message);
    }

    const label = `${this.#name}[${expected}]`;
    this.#parts.push({ label, type: part.type, text, annotations: 0 });
  }

  acceptText(event: StreamEvent, partType: string): void {
    this.#findOpen(event, partType)?.text.accept(event);
  }

  annotate(event: StreamEvent, partType: string): void {
    const part = this.#findOpen(event, partType);
    if (!part) return;

    const index = event.body.annotation_index;

    if (index !== part.annotations) {
      const message = `expected annotation_index ${part.annotations}, got ${show(index)}`;
      this.#report("annotations-add-up", event.position, message);
    }

    part.annotations++;
  }

  close(event: StreamEvent): void {
    const whole = objectOf(event.body.part);
    const part = this.#findOpen(event, whole.type);
    if (!part) return;

    part.doneAt = event.position;
    part.text.expectDoneBefore(event);
    this.#compareContent(part, whole, event);
  }

  expectClosedBefore({ type, position }: StreamEvent): void {
    for (const { label, doneAt } of this.#parts) {
      if (doneAt === undefined) this.#report("part-done", position, `${label} is open at ${type}`);
    }
  }

  /** Holds the parts that a whole item lists to those that were streamed. */
  compareWith(item: JsonObject, event: StreamEvent): void {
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

  #findOpen(event: StreamEvent, partType: unknown): Part | undefined {
    const { type, position, body } = event;
    const index = body[`${this.#name}_index`];
    // Without an index the latest part is meant, so that its text still adds up.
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

  #compareType(part: Part, claimed: unknown, { type, position }: StreamEvent): void {
    if (claimed === part.type) return;

    const message = `${part.label} was ${show(part.type)}, but ${show(claimed)} in ${type}`;
    this.#report("part-type", position, message);
  }

  #compareContent(part: Part, whole: JsonObject, event: StreamEvent): void {
    part.text.compareWith(whole, event);

    const annotations = listOf(whole.annotations).length;

    if (annotations !== part.annotations) {
      const streamed = `${part.annotations} annotations were streamed`;
      const message = `${streamed}, but ${event.type} has ${annotations}`;
      this.#report("annotations-add-up", event.position, message);
    }
  }
}
