import type { JsonObject } from "../../base/json.ts";
import { REDACTED } from "../../base/redact.ts";
import type { StreamEnding } from "../check-sse.ts";
import type { ReplyFormat } from "../detect-format.ts";
import {
  type Frame,
  linesOf,
  type RecordingLine,
  readSse,
  type SseFrame,
  toTextSpan,
} from "../events/frames.ts";
import { isNonEmptyString, listOf, objectOf } from "../json.ts";
import { show } from "../report/describe.ts";
import { type CheckOutcome, UncheckableError } from "../report/outcome.ts";
import type { Rule } from "../rules/catalogue.ts";
import { checkRecording } from "./check-recording.ts";
import type { FrameBudget } from "./limits.ts";
import { isSse } from "./read-body.ts";
import { isEnding, objectIn } from "./split-responses.ts";

const VERSION = 1;

/** The API whose rules apply to the replies of each protocol that has any. */
const FORMATS = new Map<unknown, ReplyFormat>([
  ["responses", "responses"],
  ["chat", "chat"],
  ["anthropic", "messages"],
]);

/** The violations at which Callsign closes its connection to an upstream. */
const CONTRADICTIONS: readonly Rule[] = [
  "item-identity-stable",
  "deltas-add-up",
  "text-done-last",
  "item-done-last",
];
/** The error codes and incomplete reasons which show that Callsign itself ended the reply early. */
const HANG_UP_CODES: readonly unknown[] = [
  "upstream_stream_mismatch",
  "invalid_tool_call",
  "tool_choice_violated",
  "steered",
];
/** Match the errors with which Callsign stops reading a stream, and which share a general code. */
const HANG_UP_MESSAGES = [
  /sent tool calls that cannot be told apart|sent a reply with an unreadable/,
  /began (a second message|its block)|sent a delta for its block|in a block of type/,
  /sent a call without a name/,
];

interface RecordedExchange {
  request: JsonObject;
  status?: unknown;
  /** Each chunk of the reply, with the line number of its record in the trace. */
  reads: RecordingLine[];
}

/** How the turn ended, for the exchange that it ended with. */
interface TurnEnd {
  hasHungUp?: boolean;
  hasSucceeded?: boolean;
}

export function isCallsignTrace(frame: Frame | undefined): boolean {
  return frame !== undefined && objectIn(frame).format === "callsign-trace";
}

/**
 * Checks both sides of one turn: what the upstreams sent, and what Callsign sent to the client. The
 * first record is the trace's header.
 */
export function checkCallsignTrace(records: readonly Frame[], budget: FrameBudget): CheckOutcome[] {
  const [header = {}] = records.map(objectIn);
  if (header.version !== VERSION) {
    throw new UncheckableError(
      `it is a Callsign trace of version ${show(header.version)}, and this release reads ` +
        `version ${VERSION}. Check it with the release that wrote it.`,
    );
  }

  const { exchanges, sent } = sortRecords(records);
  const isCut = header.cut === true || header.status === "cancelled";
  const hasHungUp =
    isCut ||
    sent.some(hasHangUpCode) ||
    HANG_UP_MESSAGES.some(
      (pattern) => isNonEmptyString(header.error) && pattern.test(header.error),
    );

  const outcomes = exchanges.map((exchange, index) => {
    const name = `upstream ${show(exchange.request.upstream)}, exchange ${index + 1}`;
    const isLast = index === exchanges.length - 1;
    const turnEnd = { hasHungUp, hasSucceeded: header.status === "completed" };
    return checkExchange(name, exchange, isLast ? turnEnd : {}, budget);
  });
  const own =
    sent.length > 0
      ? checkRecording("callsign", sent, isCut ? "cut" : "exact")
      : skippedOutcome("callsign", "the trace holds no event and no response");

  if (header.cut === true)
    own.notes.push("The trace reached its size limit, and is checked only up to its gap.");
  else if (isCut) own.notes.push("The turn was cancelled, so the trace may lack its end.");
  own.notes.push(...describeTurn(header, sent.length > 0 && !isCut));
  return [...outcomes, own].map(withoutRedactions);
}

function describeTurn({ error, repairs }: JsonObject, showsItsEnd: boolean): string[] {
  const repaired = listOf(repairs).filter(isNonEmptyString).join(", ");
  return [
    isNonEmptyString(error) && !showsItsEnd ? `The turn failed: ${error}` : [],
    repaired ? `Callsign had to repair: ${repaired}. Its manual explains each.` : [],
  ].flat();
}

/**
 * Drops the findings that redaction causes. A key that was split over several deltas is redacted
 * only in the full text, so the deltas no longer add up.
 */
function withoutRedactions(outcome: CheckOutcome): CheckOutcome {
  const findings = outcome.findings.filter(
    ({ rule, message }) => rule !== "deltas-add-up" || !message.includes(REDACTED),
  );
  return { ...outcome, findings };
}

function sortRecords(records: readonly Frame[]) {
  const exchanges: RecordedExchange[] = [];
  const sent: Frame[] = [];

  for (const frame of records) {
    const { line } = frame;
    if (frame.kind === "malformed") {
      throw new UncheckableError(`line ${line} is not JSON. Download the trace again.`);
    }

    const record = objectIn(frame);
    const { kind, text } = record;
    const exchange = exchanges.at(-1);
    // Records after a gap in the trace cannot be compared with those before it.
    if (record.after_gap === true && kind !== "upstream_request") continue;

    if (kind === "event" || kind === "response") {
      sent.push({ kind: "event", line, value: record[kind] });
    } else if (kind === "upstream_request") {
      exchanges.push({ request: record, reads: [] });
    } else if (kind === "upstream_status" && exchange) {
      exchange.status = record.status;
    } else if (kind === "upstream_data" && isNonEmptyString(text)) {
      exchange?.reads.push({ number: line, text });
    }
  }
  return { exchanges, sent };
}

function hasHangUpCode(frame: Frame): boolean {
  const value = objectIn(frame);
  const { error, incomplete_details } = objectOf(value.response ?? value);

  return HANG_UP_CODES.includes(objectOf(error).code ?? objectOf(incomplete_details).reason);
}

function checkExchange(
  name: string,
  { request, status, reads }: RecordedExchange,
  { hasHungUp, hasSucceeded }: TurnEnd,
  budget: FrameBudget,
): CheckOutcome {
  const { protocol } = request;
  const format = FORMATS.get(protocol);
  if (!format) {
    return skippedOutcome(name, `its protocol is ${show(protocol)}, which has no rules here`);
  }
  if (status !== 200) {
    return skippedOutcome(name, status === undefined ? "no answer" : `it answered ${show(status)}`);
  }

  const span = toTextSpan(reads.map(({ text }) => text).join(""));
  if (!isSse(span)) return skippedOutcome(name, "its reply is not a stream");

  const frames = budget.take(readSse(numberByRecord(linesOf(span), reads)));
  const hasEnd = frames.map(objectIn).some(isFinished);
  // If a turn succeeds without its reply's end, Callsign has stopped reading at a stop sequence.
  const isStopped = hasSucceeded && !hasEnd && !frames.some(closesStream);

  const ending = hasHungUp || isStopped ? "cut" : endingOf(frames);
  const outcome = checkRecording(name, frames, ending, format);
  const isContradicted = outcome.findings.some(({ rule }) => CONTRADICTIONS.includes(rule));

  return isContradicted && !hasEnd ? checkRecording(name, frames, "cut", format) : outcome;
}

/**
 * Works out how an upstream's recorded reply ends. Callsign stops reading at a terminal event or an
 * error, so the bytes after one may be missing.
 */
function endingOf(frames: readonly SseFrame[]): StreamEnding {
  const events = frames.filter(({ isUnterminated }) => !isUnterminated).map(objectIn);
  if (events.some(isFinished)) return "unread";
  return events.some(isError) ? "cut" : "exact";
}

const isError = ({ type, error }: JsonObject) => type === "error" || Boolean(error);
const closesStream = (frame: Frame) => frame.kind === "done";
const isFinished = (event: JsonObject) => isEnding(event) && !isError(event);

/** Numbers each line of a reply with the trace line of the record in which it begins. */
function* numberByRecord(
  lines: Iterable<RecordingLine>,
  reads: readonly RecordingLine[],
): Generator<RecordingLine> {
  const starts = startsOfLines(reads);
  for (const { text } of lines) yield { number: starts.next().value ?? 0, text };
}

function* startsOfLines(reads: readonly RecordingLine[]): Generator<number, undefined> {
  let isAtStart = true;

  for (const { number, text } of reads) {
    for (const [piece] of text.matchAll(/\n|[^\n]+/g)) {
      if (isAtStart) yield number;
      isAtStart = piece === "\n";
    }
  }
  return undefined;
}

function skippedOutcome(name: string, detail: string): CheckOutcome {
  return { name, isConclusive: false, detail, notes: [], findings: [] };
}
