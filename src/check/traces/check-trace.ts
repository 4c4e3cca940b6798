import { createReadStream } from "node:fs";
import { decodeText } from "../../base/decode-text.ts";
import { isJsonObject } from "../../base/json.ts";
import { messageOf } from "../../protocol/errors.ts";
import { type Frame, toTextSpan } from "../events/frames.ts";
import { type CheckOutcome, UncheckableError } from "../report/outcome.ts";
import { checkCallsignTrace, isCallsignTrace } from "./check-callsign-trace.ts";
import { checkRecording } from "./check-recording.ts";
import { explainWrongFormat } from "./explain-format.ts";
import { FrameBudget, MAX_TRACE_BYTES } from "./limits.ts";
import { readSavedBody } from "./read-body.ts";
import { splitHttp } from "./split-http.ts";
import { splitResponses } from "./split-responses.ts";

const CAUSES = new Map<unknown, string>([
  [
    "ENOENT",
    "there is no such file. For a server, give a URL that begins with http:// or https://.",
  ],
  ["EISDIR", "it is a folder. Name a file in it."],
  ["EACCES", "you may not read it."],
]);

/** Checks the saved trace in a file, or in standard input if the name is `-`. */
export async function checkFile(
  file: string,
  stdin: AsyncIterable<Buffer>,
): Promise<CheckOutcome[]> {
  try {
    const bytes = await readBounded(file === "-" ? stdin : createReadStream(file));
    return checkTrace(decodeText(bytes, { mayBeCut: true }));
  } catch (error) {
    const cause = CAUSES.get(isJsonObject(error) ? error.code : undefined) ?? messageOf(error);
    throw new UncheckableError(`${file === "-" ? "standard input" : file}: ${cause}`);
  }
}

async function readBounded(source: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;

  for await (const chunk of source) {
    size += chunk.length;
    if (size > MAX_TRACE_BYTES) {
      throw new UncheckableError(
        `it is larger than ${MAX_TRACE_BYTES / 2 ** 20} MiB. Cut it down to the responses in question.`,
      );
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Checks each response in a saved trace. Throws only `UncheckableError`. */
export function checkTrace(text: string): CheckOutcome[] {
  if (text.trim() === "") {
    throw new UncheckableError("it is empty. Save a reply in it, as with 'curl -iN … > FILE'.");
  }

  const budget = new FrameBudget();
  const outcomes: CheckOutcome[] = [];
  const nextName = () => `response ${outcomes.length + 1}`;
  let isOwnTrace = false;

  for (const { status, body } of splitHttp(toTextSpan(text))) {
    budget.spend();
    // Skip empty replies: 100 Continue, a proxy's answer to CONNECT, or a redirect that curl
    // followed.
    if (body.text.trim() === "" && (status ?? 0) < 400) continue;

    const { frames, notes, hasOnlyData } = readSavedBody(body, budget);
    // Skip text before the first reply, such as the shell command that produced the output.
    if (status === undefined && frames.length === 0) continue;

    if (isCallsignTrace(frames[0])) {
      isOwnTrace = true;
      for (const records of splitTraces(frames)) {
        for (const outcome of checkCallsignTrace(records, budget)) outcomes.push(outcome);
      }
      continue;
    }

    const detail = explainWrongFormat(frames, status);
    if (detail) {
      outcomes.push({ name: nextName(), isConclusive: false, detail, notes: [], findings: [] });
      continue;
    }
    for (const response of splitResponses(frames)) {
      const outcome = checkRecording(nextName(), response, "saved");
      outcomes.push(hasOnlyData ? excuseEventLines(outcome) : outcome);
    }
    outcomes.at(-1)?.notes.push(...notes);
  }

  if (outcomes.some(({ isConclusive }) => isConclusive)) return outcomes;
  throw new UncheckableError(isOwnTrace ? explainNoStream(outcomes) : explainNoResponse(outcomes));
}

/** Messages needs its `event:` lines, but a filter that removed the blank lines took them too. */
function excuseEventLines(outcome: CheckOutcome): CheckOutcome {
  const findings = outcome.findings.filter(({ rule }) => rule !== "messages-event-line");
  if (findings.length === outcome.findings.length) return outcome;

  const note = "The file has only data: lines, so the missing event: lines are not counted.";
  return { ...outcome, findings, notes: [...outcome.notes, note] };
}

function splitTraces(records: readonly Frame[]): Frame[][] {
  const traces: Frame[][] = [];

  for (const record of records) {
    if (isCallsignTrace(record)) traces.push([]);
    traces.at(-1)?.push(record);
  }
  return traces;
}

function explainNoResponse(outcomes: readonly CheckOutcome[]): string | undefined {
  return outcomes.at(-1)?.detail ?? explainWrongFormat([]);
}

function explainNoStream(outcomes: readonly CheckOutcome[]): string {
  const sides = outcomes.slice(-3).map(({ name, detail }) => `${name}: ${detail}`);
  return `this trace has no stream to check (${sides.join("; ")}). Read it in the console.`;
}
