import { isJsonObject, type JsonObject } from "../base/json.ts";
import { checkCalls } from "./items/check-calls.ts";
import { checkIdentified, checkWholeItem } from "./items/check-fields.ts";
import { TrackedItem } from "./items/tracked-item.ts";
import { isNonEmptyString, listOf, objectOf } from "./json.ts";
import { show } from "./report/describe.ts";
import type { ReportFinding } from "./report/finding.ts";

const TOTALS = ["input_tokens", "output_tokens", "total_tokens"];
const DETAILS = {
  input_tokens_details: "cached_tokens",
  output_tokens_details: "reasoning_tokens",
};

/** Checks a response that was not streamed, by the rules that need no events. */
export function checkResponse(response: JsonObject, report: ReportFinding): void {
  checkOpeningFields(response, 0, report);
  checkClosingFields(response, 0, report);

  if (!Array.isArray(response.output)) {
    report("response-fields", 0, `expected an output list, got ${show(response.output)}`);
  }
  // The items of a running or failed response may be unfinished, so they are not checked.
  if (response.status !== "completed" && response.status !== "incomplete") return;

  const items = listOf(response.output).map((value, index) => {
    const snapshot = { position: 0, item: objectOf(value) };
    const item = TrackedItem.whole(index, snapshot, report);

    checkIdentified(snapshot, report);
    checkWholeItem(item.label, snapshot, report);
    checkComplete(item.label, snapshot.item, response.status, 0, report);
    return item;
  });
  checkCalls(items, [], report);
}

export function checkComplete(
  label: string,
  item: JsonObject,
  responseStatus: unknown,
  position: number,
  report: ReportFinding,
): void {
  if (responseStatus === "completed" && item.status === "incomplete") {
    report("output-complete", position, `${label} is incomplete, but the response is completed`);
  }
}

export function checkOpeningFields(
  response: JsonObject,
  position: number,
  report: ReportFinding,
): void {
  const { created_at, model } = response;

  if (typeof created_at !== "number") {
    report("response-fields", position, `expected a time in created_at, got ${show(created_at)}`);
  }
  if (!isNonEmptyString(model))
    report("response-fields", position, `expected a model, got ${show(model)}`);
}

export function checkClosingFields(
  response: JsonObject,
  position: number,
  report: ReportFinding,
): void {
  const { object, usage } = response;

  if (object !== "response") {
    report("response-fields", position, `expected object "response", got ${show(object)}`);
  }
  if (!isJsonObject(usage)) return;

  const counts = new Map(TOTALS.map((name) => [name, usage[name]]));
  for (const [group, name] of Object.entries(DETAILS)) {
    const details = usage[group];
    if (isJsonObject(details)) counts.set(`${group}.${name}`, details[name]);
  }

  for (const [path, count] of counts) {
    if (typeof count === "number") continue;
    report("usage-fields", position, `expected a count in usage.${path}, got ${show(count)}`);
  }
}
