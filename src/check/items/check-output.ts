import type { JsonObject } from "../../base/json.ts";
import { checkClosingFields, checkComplete } from "../check-response.ts";
import type { ReceivedEvent } from "../events/read-events.ts";
import { isEmptyList, listOf, objectOf } from "../json.ts";
import { findDifference, type IgnoreChange, show } from "../report/describe.ts";
import type { ReportFinding } from "../report/finding.ts";
import type { OutputItems } from "./track-items.ts";
import { IDENTITY_FIELDS, type TrackedItem } from "./tracked-item.ts";

/**
 * Compares the terminal event's output with the streamed items. Some clients keep the done items
 * and others keep the terminal output, and both must end up with the same.
 */
export function checkOutput(
  { items, length }: OutputItems,
  terminal: ReceivedEvent,
  report: ReportFinding,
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
    // Some clients run any call that gets a done event, so a server may leave a truncated call
    // open.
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

function checkLeftOpen(
  item: TrackedItem,
  { type, position }: ReceivedEvent,
  report: ReportFinding,
): void {
  const message = `${item.label} got no output_item.done before ${type}`;

  if (type !== "response.failed") report("item-done", position, message);
  else if (item.hasParts) report("item-done-before-failure", position, message);
}

function compareWithDone(
  label: string,
  done: JsonObject,
  final: JsonObject,
  { type, position }: ReceivedEvent,
  report: ReportFinding,
): void {
  const fields = Object.keys({ ...done, ...final });

  for (const field of fields.filter((name) => !IDENTITY_FIELDS.includes(name))) {
    const compare = (ignore?: IgnoreChange) =>
      findDifference(label, { [field]: done[field] }, { [field]: final[field] }, ignore);

    const harmful = compare(isHarmless);
    const difference = harmful ?? compare();
    if (!difference) continue;

    const reencrypted = isReencrypted(field, done[field], final[field]);
    const harmless = reencrypted ? "output-encrypted-content" : "output-same-fields";
    const { path, before, after } = difference;
    const message = `${path} was ${before} when done, but is ${after} in ${type}`;
    report(harmful ? "output-matches-done" : harmless, position, message);
  }
}

/**
 * Whether a change to an item's field is one that clients tolerate: a new field, the loss of an
 * empty one, or reasoning that was encrypted again.
 */
export const isHarmless: IgnoreChange = (field, before, after) => {
  const wasEmpty = before === null || before === "" || isEmptyList(before);
  const isGone = after === undefined || after === null;

  return before === undefined || (wasEmpty && isGone) || isReencrypted(field, before, after);
};

/**
 * OpenAI encrypts the same reasoning again for each event, so `encrypted_content` may change. It
 * may not disappear.
 */
function isReencrypted(field: string, before: unknown, after: unknown): boolean {
  return field === "encrypted_content" && typeof before === "string" && typeof after === "string";
}

function compareWithDeltas(
  item: TrackedItem,
  final: JsonObject,
  terminal: ReceivedEvent,
  report: ReportFinding,
): void {
  item.compareContent(final, terminal);

  if (terminal.type === "response.failed" && item.isCall && final.status !== "incomplete") {
    const message = `expected ${item.label} to be incomplete, got ${show(final.status)}`;
    report("call-failed-incomplete", terminal.position, message);
  }
}
