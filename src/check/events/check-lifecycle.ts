import { checkOpeningFields } from "../check-response.ts";
import { isEmptyList, isNonEmptyString, numberOf, objectOf } from "../json.ts";
import { show } from "../report/describe.ts";
import type { ReportFinding } from "../report/finding.ts";
import { isKeepalive, type ReceivedEvent, type RecordingBounds } from "./read-events.ts";

const OPENING_TYPES = new Set(["response.created", "response.queued", "response.in_progress"]);

const TERMINAL_STATUS = new Map([
  ["response.completed", "completed"],
  ["response.incomplete", "incomplete"],
  ["response.failed", "failed"],
]);

export function isTerminal(type: unknown): boolean {
  return typeof type === "string" && TERMINAL_STATUS.has(type);
}

/**
 * Drops the events after the first terminal event, and reports them. Clients stop reading there, so
 * the other rules do too.
 */
export function splitAtTerminal(
  events: readonly ReceivedEvent[],
  report: ReportFinding,
): { events: readonly ReceivedEvent[]; terminal?: ReceivedEvent } {
  const terminal = events.find(({ type }) => TERMINAL_STATUS.has(type));
  if (!terminal) return { events };

  const end = events.indexOf(terminal) + 1;
  const next = events[end];
  if (next) report("terminal-last", next.position, `${next.type} follows ${terminal.type}`);

  return { events: events.slice(0, end), terminal };
}

export function checkLifecycle(
  events: readonly ReceivedEvent[],
  report: ReportFinding,
  isResumed = false,
): void {
  const [first] = events;
  if (first && !isResumed) checkFirst(first, report);

  for (const { type, position } of events) {
    if (!type.startsWith("response.") && type !== "error" && !isKeepalive(type)) {
      report("event-known", position, `${show(type)} is not an event of the Responses API`);
    }
  }

  const snapshots = events.filter(
    ({ type }) => OPENING_TYPES.has(type) || TERMINAL_STATUS.has(type),
  );

  checkRepeats(snapshots, report);
  checkResponseId(snapshots, report);
  checkTerminalStatus(snapshots, report);
}

function checkFirst({ type, position, body }: ReceivedEvent, report: ReportFinding): void {
  const response = objectOf(body.response);
  const { output } = response;

  if (type !== "response.created") {
    report("created-first", position, `expected response.created first, got ${type}`);
    return;
  }

  if (!isEmptyList(output)) {
    report("created-first", position, `expected output [], got ${show(output)}`);
  }
  checkOpeningFields(response, position, report);
}

/** Reports a repeated lifecycle event, which the OpenAI SDK's stream helper treats as a restart. */
function checkRepeats(snapshots: readonly ReceivedEvent[], report: ReportFinding): void {
  const seenAt = new Map<string, number>();

  for (const { type, position } of snapshots) {
    const earlier = seenAt.get(type);

    if (earlier === undefined) seenAt.set(type, position);
    else report("lifecycle-once", position, `${type} was already sent as event ${earlier}`);
  }
}

function checkResponseId(snapshots: readonly ReceivedEvent[], report: ReportFinding): void {
  const firstId = objectOf(snapshots[0]?.body.response).id;

  for (const { position, body } of snapshots) {
    const { id } = objectOf(body.response);

    if (!isNonEmptyString(id)) {
      report("response-id-stable", position, `expected a response id, got ${show(id)}`);
    } else if (id !== firstId) {
      report("response-id-stable", position, `the id was ${show(firstId)}, now ${show(id)}`);
    }
  }
}

function checkTerminalStatus(snapshots: readonly ReceivedEvent[], report: ReportFinding): void {
  for (const { type, position, body } of snapshots) {
    const expected = TERMINAL_STATUS.get(type);
    const { status, background } = objectOf(body.response);
    // The API has no event for a cancelled background run. `response.failed` stands in for one,
    // because every client handles it.
    const isCancelled = expected === "failed" && status === "cancelled" && background === true;

    if (expected !== undefined && status !== expected && !isCancelled) {
      report("terminal-status", position, `${type} carries the status ${show(status)}`);
    }
  }
}

export function checkSequence(
  events: readonly ReceivedEvent[],
  report: ReportFinding,
  isResumed = false,
): void {
  const unnumbered = events.filter(({ body }) => body.sequence_number === undefined);
  const [first] = unnumbered;

  if (first) {
    const message = `${unnumbered.length} of ${events.length} events have no sequence_number`;
    report("sequence-present", first.position, message);
  }

  // The expected number follows each jump, so that one lost event gives only one finding.
  let offset = isResumed ? (numberOf(events[0]?.body.sequence_number) ?? 0) : 0;

  for (const { position, body } of events) {
    const actual = body.sequence_number;
    const expected = position + offset;
    if (actual === undefined || actual === expected) continue;

    const message = `expected sequence_number ${expected}, got ${show(actual)}`;
    report("sequence-gap-free", position, message);

    if (typeof actual === "number") offset = actual - position;
  }
}

const FLAT_FIELDS = ["code", "message", "param"];
const NESTED_FIELDS = ["type", ...FLAT_FIELDS];

/**
 * Checks that a failed stream has both an `error` event and `response.failed`, because some clients
 * raise only on the first and others only on the second.
 */
export function checkFailure(
  events: readonly ReceivedEvent[],
  report: ReportFinding,
  { isResumed, isCut }: RecordingBounds,
): void {
  const significant = events.filter(({ type }) => !isKeepalive(type));

  for (const [index, event] of significant.entries()) {
    if (event.type === "error") {
      checkErrorFields(event, report);

      const next = significant[index + 1]?.type;
      if (next === undefined ? !isCut : next !== "response.failed") {
        const message = `expected response.failed next, got ${next ?? "the end of the stream"}`;
        report("error-then-failed", event.position, message);
      }
    }

    if (isResumed && index === 0) continue;

    if (event.type === "response.failed" && !significant.some(({ type }) => type === "error")) {
      const previous = significant[index - 1]?.type ?? "nothing";
      report("failed-after-error", event.position, `expected error before it, got ${previous}`);
    }
  }
}

function checkErrorFields({ position, body }: ReceivedEvent, report: ReportFinding): void {
  const nested = objectOf(body.error);

  if (
    !isNonEmptyString(nested.message) ||
    NESTED_FIELDS.some((field) => nested[field] === undefined)
  ) {
    const message = `expected an error with ${NESTED_FIELDS.join(", ")}, got ${show(body.error)}`;
    report("error-nested", position, message);
    return;
  }

  const field = FLAT_FIELDS.find((name) => body[name] !== nested[name]);

  if (field) {
    const message = `${field} is ${show(body[field])}, but error.${field} is ${show(nested[field])}`;
    report("error-flat", position, message);
  }
}
