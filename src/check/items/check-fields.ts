import type { JsonObject } from "../../base/json.ts";
import { isEmptyList, isNonEmptyString, listOf, objectOf } from "../json.ts";
import { show } from "../report/describe.ts";
import type { ReportFinding } from "../report/finding.ts";
import { INPUT_FIELDS } from "./item-events.ts";
import type { ItemSnapshot } from "./tracked-item.ts";

/**
 * Checks the item of an `output_item.added` event. Clients append deltas to its fields, so those
 * must be present and empty.
 */
export function checkAnnouncement(added: ItemSnapshot, report: ReportFinding): void {
  const { position, item } = added;
  const inputField = INPUT_FIELDS.get(item.type);

  checkIdentified(added, report);

  if (inputField && item[inputField] !== "") {
    const message = `expected ${inputField} "", got ${show(item[inputField])}`;
    report("item-starts-empty", position, message);
  }

  for (const field of partLists(item).filter((name) => !isEmptyList(item[name]))) {
    report("item-starts-empty", position, `expected ${field} [], got ${show(item[field])}`);
  }
}

export function checkIdentified({ position, item }: ItemSnapshot, report: ReportFinding): void {
  const names = INPUT_FIELDS.has(item.type) ? ["type", "id", "call_id", "name"] : ["type", "id"];

  for (const field of names.filter((name) => !isNonEmptyString(item[name]))) {
    report("item-identified", position, `expected a non-empty ${field}, got ${show(item[field])}`);
  }
}

function partLists({ type, content }: JsonObject): string[] {
  if (type === "message") return ["content"];
  if (type !== "reasoning") return [];

  // The `content` of reasoning is optional, and clients create the list when its first part
  // arrives.
  return content === undefined || content === null ? ["summary"] : ["summary", "content"];
}

/** Checks that a finished item has the fields without which clients reject it or drop it. */
export function checkWholeItem(
  label: string,
  { position, item }: ItemSnapshot,
  report: ReportFinding,
): void {
  const { type, status, summary, content } = item;
  const needsStatus = type === "message" || type === "function_call";

  if (needsStatus && status !== "completed" && status !== "incomplete") {
    const message = `expected ${label} to be completed or incomplete, got ${show(status)}`;
    report("item-status", position, message);
  }

  if (type === "reasoning" && !Array.isArray(summary)) {
    report("item-lists", position, `expected a summary list in ${label}, got ${show(summary)}`);
  }

  const bare = listOf(content)
    .map(objectOf)
    .find((part) => part.type === "output_text" && !Array.isArray(part.annotations));

  if (bare) {
    const message = `expected an annotations list in ${label}, got ${show(bare.annotations)}`;
    report("item-lists", position, message);
  }
}
