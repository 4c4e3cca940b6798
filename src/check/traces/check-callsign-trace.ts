import { HIDDEN } from "../../base/redact.ts";
import type { ReplyEnd } from "../check-frames.ts";
import { isTerminal } from "../check-lifecycle.ts";
import { show } from "../describe.ts";
import { type Frame, type Line, linesOf, toPassage } from "../frame.ts";
import { isName, type JsonObject, listOf, objectOf } from "../json.ts";
import { type Outcome, Uncheckable } from "../outcome.ts";
import { readSse, type SseFrame } from "../read-sse.ts";
import type { Rule } from "../rules.ts";
import { checkRecording } from "./check-recording.ts";
import type { FrameBudget } from "./limits.ts";
import { isSse } from "./read-body.ts";
import { objectIn } from "./split-responses.ts";

const VERSION = 1;

/** At these, Callsign hangs up on an upstream. */
const CONTRADICTIONS: readonly Rule[] = [
  "item-identity-stable",
  "deltas-add-up",
  "text-done-last",
  "item-done-last",
];
const OWN_VERDICTS: readonly unknown[] = [
  "upstream_stream_mismatch",
  "invalid_tool_call",
  "tool_choice_violated",
  "steered",
];

interface Exchange {
  request: JsonObject;
  status?: unknown;
  /** Each read of the reply, with the line of its record. */
  reads: Line[];
}

export function isCallsignTrace(frame: Frame | undefined): boolean {
  return frame !== undefined && objectIn(frame).format === "callsign-trace";
}

/** Checks both sides of one turn. The first record is the trace's header. */
export function checkCallsignTrace(records: readonly Frame[], budget: FrameBudget): Outcome[] {
  const [header = {}] = records.map(objectIn);
  if (header.version !== VERSION) {
    throw new Uncheckable(
      `it is a Callsign trace of version ${show(header.version)}, and this release reads ` +
        `version ${VERSION}. Check it with the release that wrote it.`,
    );
  }

  const { exchanges, sent } = sortRecords(records);
  const isCut = header.cut === true || header.status === "cancelled";
  const hasHungUp = isCut || sent.some(givesOwnVerdict);

  const outcomes = exchanges.map((exchange, index) => {
    const name = `upstream ${show(exchange.request.upstream)}, exchange ${index + 1}`;
    return checkExchange(name, exchange, hasHungUp && index === exchanges.length - 1, budget);
  });
  const own =
    sent.length > 0
      ? checkRecording("callsign", sent, isCut ? "cut" : "exact")
      : unjudged("callsign", "the trace holds no event and no response");

  if (header.cut === true)
    own.notes.push("The trace reached its size limit, and is checked only up to its gap.");
  else if (isCut) own.notes.push("The turn was cancelled, so the trace may lack its end.");
  own.notes.push(...describeTurn(header, sent.length > 0 && !isCut));
  return [...outcomes, own].map(withoutRedactions);
}

function describeTurn({ error, repairs }: JsonObject, showsItsEnd: boolean): string[] {
  const mended = listOf(repairs).filter(isName).join(", ");
  return [
    isName(error) && !showsItsEnd ? `The turn failed: ${error}` : [],
    mended ? `Callsign had to repair: ${mended}. Its manual explains each.` : [],
  ].flat();
}

/** A key that came in several deltas is hidden only where it stands whole. */
function withoutRedactions(outcome: Outcome): Outcome {
  const findings = outcome.findings.filter(
    ({ rule, message }) => rule !== "deltas-add-up" || !message.includes(HIDDEN),
  );
  return { ...outcome, findings };
}

function sortRecords(records: readonly Frame[]) {
  const exchanges: Exchange[] = [];
  const sent: Frame[] = [];

  for (const frame of records) {
    const { line } = frame;
    if (frame.kind === "flaw") {
      throw new Uncheckable(`line ${line} is not JSON. Download the trace again.`);
    }

    const record = objectIn(frame);
    const { kind, text } = record;
    const exchange = exchanges.at(-1);
    // What follows a gap cannot be held to what came before it.
    if (record.after_gap === true && kind !== "upstream_request") continue;

    if (kind === "event" || kind === "response") {
      sent.push({ kind: "event", line, value: record[kind] });
    } else if (kind === "upstream_request") {
      exchanges.push({ request: record, reads: [] });
    } else if (kind === "upstream_status" && exchange) {
      exchange.status = record.status;
    } else if (kind === "upstream_data" && isName(text)) {
      exchange?.reads.push({ number: line, text });
    }
  }
  return { exchanges, sent };
}

function givesOwnVerdict(frame: Frame): boolean {
  const value = objectIn(frame);
  const { error, incomplete_details } = objectOf(value.response ?? value);

  return OWN_VERDICTS.includes(objectOf(error).code ?? objectOf(incomplete_details).reason);
}

function checkExchange(
  name: string,
  { request, status, reads }: Exchange,
  hasHungUp: boolean,
  budget: FrameBudget,
): Outcome {
  if (request.protocol !== "responses") {
    return unjudged(name, `its protocol is ${show(request.protocol)}, which has no rules here`);
  }
  if (status !== 200) {
    return unjudged(name, status === undefined ? "no answer" : `it answered ${show(status)}`);
  }

  const passage = toPassage(reads.map(({ text }) => text).join(""));
  if (!isSse(passage)) return unjudged(name, "its reply is not a stream");

  const frames = budget.take(readSse(numberByRecord(linesOf(passage), reads)));
  const outcome = checkRecording(name, frames, hasHungUp ? "cut" : endingOf(frames));
  const isContradicted = outcome.findings.some(({ rule }) => CONTRADICTIONS.includes(rule));
  const hasEnd = frames.some((frame) => isTerminal(objectIn(frame).type));

  return isContradicted && !hasEnd ? checkRecording(name, frames, "cut") : outcome;
}

/** Callsign reads no further than a terminal event or an error. */
function endingOf(frames: readonly SseFrame[]): ReplyEnd {
  const types = frames.filter(({ isUnended }) => !isUnended).map((frame) => objectIn(frame).type);
  if (types.some(isTerminal)) return "unread";
  return types.includes("error") ? "cut" : "exact";
}

/** Gives each line of a reply the line of the record in which it begins. */
function* numberByRecord(lines: Iterable<Line>, reads: readonly Line[]): Generator<Line> {
  const starts = startsOfLines(reads);
  for (const { text } of lines) yield { number: starts.next().value ?? 0, text };
}

function* startsOfLines(reads: readonly Line[]): Generator<number, undefined> {
  let isAtStart = true;

  for (const { number, text } of reads) {
    for (const [piece] of text.matchAll(/\n|[^\n]+/g)) {
      if (isAtStart) yield number;
      isAtStart = piece === "\n";
    }
  }
  return undefined;
}

function unjudged(name: string, detail: string): Outcome {
  return { name, wasShown: false, detail, notes: [], findings: [] };
}
