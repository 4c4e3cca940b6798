import { checkOpeningFields } from "./check-response.ts";
import { show } from "./describe.ts";
import type { Report } from "./finding.ts";
import { isEmptyList, isName, objectOf } from "./json.ts";
import { isKeepalive, type StreamEvent } from "./read-events.ts";

const OPENING_TYPES = new Set(["response.created", "response.queued", "response.in_progress"]);

const TERMINAL_STATUS = new Map([
  ["response.completed", "completed"],
  ["response.incomplete", "incomplete"],
  ["response.failed", "failed"],
]);

export function isTerminal(type: unknown): boolean {
  return typeof type === "string" && TERMINAL_STATUS.has(type);
}

/** Clients stop reading at the first terminal event, so the other rules stop there too. */
export function splitAtTerminal(
  events: readonly StreamEvent[],
  report: Report,
): { events: readonly StreamEvent[]; terminal?: StreamEvent } {
  const terminal = events.find(({ type }) => TERMINAL_STATUS.has(type));
  if (!terminal) return { events };

  const end = events.indexOf(terminal) + 1;
  const next = events[end];
  if (next) report("terminal-last", next.position, `${next.type} follows ${terminal.type}`);

  return { events: events.slice(0, end), terminal };
}

export function checkLifecycle(
  events: readonly StreamEvent[],
  report: Report,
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

function checkFirst({ type, position, body }: StreamEvent, report: Report): void {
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

/** The OpenAI SDK's stream helper takes a repeated snapshot for a restart. */
function checkRepeats(snapshots: readonly StreamEvent[], report: Report): void {
  const seenAt = new Map<string, number>();

  for (const { type, position } of snapshots) {
    const earlier = seenAt.get(type);

    if (earlier === undefined) seenAt.set(type, position);
    else report("lifecycle-once", position, `${type} was already sent as event ${earlier}`);
  }
}

function checkResponseId(snapshots: readonly StreamEvent[], report: Report): void {
  const firstId = objectOf(snapshots[0]?.body.response).id;

  for (const { position, body } of snapshots) {
    const { id } = objectOf(body.response);

    if (!isName(id)) {
      report("response-id-stable", position, `expected a response id, got ${show(id)}`);
    } else if (id !== firstId) {
      report("response-id-stable", position, `the id was ${show(firstId)}, now ${show(id)}`);
    }
  }
}

function checkTerminalStatus(snapshots: readonly StreamEvent[], report: Report): void {
  for (const { type, position, body } of snapshots) {
    const expected = TERMINAL_STATUS.get(type);
    const { status, background } = objectOf(body.response);
    // The API has no event for a cancelled background run, and a failure is what no client misses.
    const isCancelled = expected === "failed" && status === "cancelled" && background === true;

    if (expected !== undefined && status !== expected && !isCancelled) {
      report("terminal-status", position, `${type} carries the status ${show(status)}`);
    }
  }
}
