import type { JsonObject } from "../../base/json.ts";
import { type ReceivedEvent, type RecordingBounds, readEvents } from "../events/read-events.ts";
import { listOf, objectOf } from "../json.ts";
import { show } from "../report/describe.ts";
import type { ReportFinding } from "../report/finding.ts";
import { BlockTracker } from "./block-tracker.ts";
import {
  checkCallIds,
  checkMessageFields,
  checkMessagesError,
  checkStopReason,
  checkUsage,
  isCutReason,
} from "./check-message.ts";

const OWN_TYPES: readonly unknown[] = [
  "message_start",
  "content_block_start",
  "content_block_delta",
  "content_block_stop",
  "message_delta",
  "message_stop",
];

/** Whether only the Messages API has events of this type, which is not so of `ping` and `error`. */
export const isMessagesEvent = (type: unknown) => OWN_TYPES.includes(type);

/**
 * Checks the parsed events of one Messages stream, and never throws. Returns the message that a
 * client would assemble from them, if the stream reaches `message_stop`.
 */
export function checkMessageEvents(
  values: readonly unknown[],
  report: ReportFinding,
  { isCut }: RecordingBounds = {},
): JsonObject | undefined {
  const all = readEvents(values, report).filter((event) => isSignificant(event, report));
  const length = all.findIndex(({ type }) => type === "message_stop" || type === "error") + 1;
  const events = length > 0 ? all.slice(0, length) : all;
  const [end, late] = length > 0 ? all.slice(length - 1) : [];

  const tracker = new BlockTracker(report);
  const message = assemble(events, tracker, report);
  checkCallIds(tracker.blocks, report);

  if (!end) {
    const text = `expected message_stop or error, but the last is ${show(events.at(-1)?.type)}`;
    if (!isCut) report("messages-end-present", values.length, text);
    return undefined;
  }
  if (end.type === "error") {
    checkMessagesError(end.body, end.position, report);
    if (late) report("messages-error-last", late.position, `${late.type} follows error`);
    return undefined;
  }
  if (late) report("messages-order", late.position, `${late.type} follows message_stop`);

  const { position } = events.findLast(({ type }) => type === "message_delta") ?? end;
  tracker.finish(position, isCutReason(message.stop_reason));
  checkStopReason(message, tracker.blocks, position, report);
  return { ...message, content: tracker.blocks.map(({ block }) => block) };
}

function isSignificant({ type, position }: ReceivedEvent, report: ReportFinding): boolean {
  if (isMessagesEvent(type) || type === "error") return true;

  if (type !== "ping") {
    report("messages-event-known", position, `${show(type)} is not an event of the Messages API`);
  }
  return false;
}

/** Gives the block events to the tracker, and returns the message's other fields. */
function assemble(
  events: readonly ReceivedEvent[],
  tracker: BlockTracker,
  report: ReportFinding,
): JsonObject {
  const [first] = events;
  const message: JsonObject = {};
  const usage: JsonObject = {};
  let hasStopReason = false;

  if (first?.type === "message_start") {
    const start = objectOf(first.body.message);

    checkMessageFields(start, first.position, report);
    for (const block of listOf(start.content)) tracker.addWhole(objectOf(block), first.position);
    Object.assign(message, start);
    Object.assign(usage, objectOf(start.usage));
  } else if (first && first.type !== "error") {
    report("messages-start-first", first.position, `expected message_start, got ${first.type}`);
  }

  for (const event of events) {
    const { type, position, body } = event;

    if (hasStopReason && type.startsWith("content_block")) {
      report("messages-order", position, `${type} follows the stop reason`);
    }

    if (type === "content_block_start") tracker.start(event);
    else if (type === "content_block_delta") tracker.delta(event);
    else if (type === "content_block_stop") tracker.stop(event);
    else if (type === "message_start" && event !== first) {
      report("messages-start-first", position, "message_start is not the first event");
    } else if (type === "message_delta") {
      const { stop_reason, stop_sequence } = objectOf(body.delta);
      const counts = Object.entries(objectOf(body.usage)).filter(([, count]) => count !== null);

      checkUsage(body.usage, ["output_tokens"], position, report);
      Object.assign(message, { stop_reason, stop_sequence });
      Object.assign(usage, Object.fromEntries(counts));
      hasStopReason ||= Boolean(stop_reason);
    }
  }
  return { ...message, usage };
}
