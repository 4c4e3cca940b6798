import { parseJson } from "../../base/json.ts";
import type { ReceivedEvent } from "../events/read-events.ts";
import { show } from "../report/describe.ts";
import type { ReportFinding } from "../report/finding.ts";
import type { TrackedItem } from "./tracked-item.ts";

/**
 * Checks the calls that the client is to run. Clients run a call as soon as its done event arrives,
 * so by then it must be complete and have a usable `call_id`.
 */
export function checkCalls(
  items: readonly TrackedItem[],
  events: readonly ReceivedEvent[],
  report: ReportFinding,
): void {
  const calls = items.filter((item) => item.isCall);

  checkCallIds(calls, report);
  for (const call of calls) checkWhole(call, report);

  if (events.at(-1)?.type === "response.failed") checkNoneDone(calls, report);
  else checkHeld(calls, events, report);
}

function checkCallIds(calls: readonly TrackedItem[], report: ReportFinding): void {
  const byCallId = new Map<unknown, TrackedItem>();

  for (const call of calls) {
    const { position, item } = call.added;
    const callId = show(item.call_id);
    const duplicate = byCallId.get(item.call_id);

    if (item.call_id === item.id) {
      report("call-id-distinct", position, `${call.label} has ${callId} as both id and call_id`);
    }

    if (duplicate) {
      const message = `${call.label} and ${duplicate.label} both have the call_id ${callId}`;
      report("call-id-unique", position, message);
    } else {
      byCallId.set(item.call_id, call);
    }
  }
}

function checkWhole({ done, input, label }: TrackedItem, report: ReportFinding): void {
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

function checkNoneDone(calls: readonly TrackedItem[], report: ReportFinding): void {
  for (const call of calls) {
    const position = firstDoneAt(call);

    if (position !== undefined) {
      report("call-failed-not-done", position, `${call.label} is done, but the response fails`);
    }
  }
}

/**
 * Reports output that follows a call's done event. Such output shows that the server released the
 * call before it could have stored the turn.
 */
function checkHeld(
  calls: readonly TrackedItem[],
  events: readonly ReceivedEvent[],
  report: ReportFinding,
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

function firstDoneAt({ input, done }: TrackedItem): number | undefined {
  return input?.doneAt ?? done?.position;
}

function isJsonText(value: unknown): boolean {
  return typeof value === "string" && parseJson(value) !== undefined;
}
