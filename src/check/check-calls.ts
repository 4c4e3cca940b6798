import { parseJson } from "../base/json.ts";
import { show } from "./describe.ts";
import type { Report } from "./finding.ts";
import type { StreamEvent } from "./read-events.ts";
import type { StreamedItem } from "./streamed-item.ts";

/** Clients run a call the moment it is done, so by then it must be whole and answerable. */
export function checkCalls(
  items: readonly StreamedItem[],
  events: readonly StreamEvent[],
  report: Report,
): void {
  const calls = items.filter((item) => item.isCall);

  checkCallIds(calls, report);
  for (const call of calls) checkWhole(call, report);

  if (events.at(-1)?.type === "response.failed") checkNoneDone(calls, report);
  else checkHeld(calls, events, report);
}

function checkCallIds(calls: readonly StreamedItem[], report: Report): void {
  const byCallId = new Map<unknown, StreamedItem>();

  for (const call of calls) {
    const { position, item } = call.added;
    const callId = show(item.call_id);
    const namesake = byCallId.get(item.call_id);

    if (item.call_id === item.id) {
      report("call-id-distinct", position, `${call.label} has ${callId} as both id and call_id`);
    }

    if (namesake) {
      const message = `${call.label} and ${namesake.label} both have the call_id ${callId}`;
      report("call-id-unique", position, message);
    } else {
      byCallId.set(item.call_id, call);
    }
  }
}

function checkWhole({ done, input, label }: StreamedItem, report: Report): void {
  if (!done) return;

  const { position, item } = done;

  if (item.status === "incomplete") {
    if (input?.doneAt === undefined) return;

    const message = `${label} has a done event for ${input.field}, but is incomplete at ${position}`;
    report("call-cut-not-done", input.doneAt, message);
  } else if (item.type === "function_call" && !isJsonText(item.arguments)) {
    const message = `expected ${label} to have JSON arguments, got ${show(item.arguments)}`;
    report("call-arguments-json", position, message);
  }
}

function checkNoneDone(calls: readonly StreamedItem[], report: Report): void {
  for (const call of calls) {
    const position = firstDoneAt(call);

    if (position !== undefined) {
      report("call-failed-not-done", position, `${call.label} is done, but the response fails`);
    }
  }
}

/** Output after a done call shows that the call was released before its turn could be stored. */
function checkHeld(
  calls: readonly StreamedItem[],
  events: readonly StreamEvent[],
  report: Report,
): void {
  const releasedAt = calls.reduce(
    (earliest, call) => Math.min(earliest, firstDoneAt(call) ?? Infinity),
    Infinity,
  );
  const late = events.find(
    ({ type, position }) =>
      position > releasedAt && (type.endsWith(".delta") || type.endsWith(".added")),
  );

  if (late) {
    const message = `${late.type} follows a call's done event at ${releasedAt}`;
    report("call-held", late.position, message);
  }
}

function firstDoneAt({ input, done }: StreamedItem): number | undefined {
  return input?.doneAt ?? done?.position;
}

function isJsonText(value: unknown): boolean {
  return typeof value === "string" && parseJson(value) !== undefined;
}
