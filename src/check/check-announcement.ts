import { show } from "./describe.ts";
import type { Report } from "./finding.ts";
import { isEmptyList, isName, type JsonObject } from "./json.ts";
import { INPUT_FIELDS, type Snapshot } from "./streamed-item.ts";

/** Clients append deltas to the announced item, so its fields must be there, and be empty. */
export function checkAnnouncement(added: Snapshot, report: Report): void {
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

export function checkIdentified({ position, item }: Snapshot, report: Report): void {
  const names = INPUT_FIELDS.has(item.type) ? ["type", "id", "call_id", "name"] : ["type", "id"];

  for (const field of names.filter((name) => !isName(item[name]))) {
    report("item-identified", position, `expected a non-empty ${field}, got ${show(item[field])}`);
  }
}

function partLists({ type, content }: JsonObject): string[] {
  if (type === "message") return ["content"];
  if (type !== "reasoning") return [];

  // Raw reasoning is optional; clients create the list when its first part comes.
  return content === undefined || content === null ? ["summary"] : ["summary", "content"];
}
