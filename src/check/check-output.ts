import { checkClosingFields, checkComplete } from "./check-response.ts";
import { type Excuse, findDifference, show } from "./describe.ts";
import type { Report } from "./finding.ts";
import type { FollowedOutput } from "./follow-items.ts";
import { isEmptyList, type JsonObject, listOf, objectOf } from "./json.ts";
import type { StreamEvent } from "./read-events.ts";
import { IDENTITY_FIELDS, type StreamedItem } from "./streamed-item.ts";

/** Some clients keep the done items and others the terminal output; both must get the same. */
export function checkOutput(
  { items, length }: FollowedOutput,
  terminal: StreamEvent,
  report: Report,
): void {
  const response = objectOf(terminal.body.response);
  const { output } = response;
  const listed = listOf(output).map(objectOf);

  checkClosingFields(response, terminal.position, report);

  if (!Array.isArray(output) || listed.length !== (length ?? listed.length)) {
    const actual = Array.isArray(output) ? `lists ${listed.length}` : `is ${show(output)}`;
    const message = `${length ?? items.length} items were announced, but the output ${actual}`;
    report("output-length", terminal.position, message);
  }

  for (const item of items) {
    const final = listed[item.index];
    // Some clients run any call that is done, so leaving a cut one open is the safe thing to do.
    const isCutCall =
      terminal.type === "response.incomplete" && !item.hasParts && final?.status === "incomplete";
    if (!item.done && !isCutCall) checkLeftOpen(item, terminal, report);

    if (!final) continue;

    item.compareIdentity(final, terminal);

    if (item.done) compareWithDone(item.label, item.done.item, final, terminal, report);
    else compareWithDeltas(item, final, terminal, report);

    if (terminal.type === "response.completed") {
      checkComplete(item.label, final, response.status, terminal.position, report);
    }
  }
}

function checkLeftOpen(item: StreamedItem, { type, position }: StreamEvent, report: Report): void {
  const message = `${item.label} got no output_item.done before ${type}`;

  if (type !== "response.failed") report("item-done", position, message);
  else if (item.hasParts) report("item-done-before-failure", position, message);
}

function compareWithDone(
  label: string,
  done: JsonObject,
  final: JsonObject,
  { type, position }: StreamEvent,
  report: Report,
): void {
  const fields = Object.keys({ ...done, ...final });

  for (const field of fields.filter((name) => !IDENTITY_FIELDS.includes(name))) {
    const compare = (excuse?: Excuse) =>
      findDifference(label, { [field]: done[field] }, { [field]: final[field] }, excuse);

    const harmful = compare(isHarmless);
    const difference = harmful ?? compare();
    if (!difference) continue;

    const resealed = isResealed(field, done[field], final[field]);
    const harmless = resealed ? "output-encrypted-content" : "output-same-fields";
    const { path, before, after } = difference;
    const message = `${path} was ${before} when done, but is ${after} in ${type}`;
    report(harmful ? "output-matches-done" : harmless, position, message);
  }
}

/** Clients ignore a field that is added to an item, and do not miss one that was empty. */
export const isHarmless: Excuse = (field, before, after) => {
  const wasEmpty = before === null || before === "" || isEmptyList(before);
  const isGone = after === undefined || after === null;

  return before === undefined || (wasEmpty && isGone) || isResealed(field, before, after);
};

/** OpenAI encrypts the same reasoning afresh for each event. Losing it is another matter. */
function isResealed(field: string, before: unknown, after: unknown): boolean {
  return field === "encrypted_content" && typeof before === "string" && typeof after === "string";
}

function compareWithDeltas(
  item: StreamedItem,
  final: JsonObject,
  terminal: StreamEvent,
  report: Report,
): void {
  item.compareContent(final, terminal);

  if (terminal.type === "response.failed" && item.isCall && final.status !== "incomplete") {
    const message = `expected ${item.label} to be incomplete, got ${show(final.status)}`;
    report("call-failed-incomplete", terminal.position, message);
  }
}
