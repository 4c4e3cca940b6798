import { type Frame, toPassage } from "./frame.ts";
import { type Outcome, Uncheckable } from "./outcome.ts";
import { checkCallsignTrace, isCallsignTrace } from "./traces/check-callsign-trace.ts";
import { checkRecording } from "./traces/check-recording.ts";
import { FrameBudget } from "./traces/limits.ts";
import { readSavedBody } from "./traces/read-body.ts";
import { explainForeign } from "./traces/recognise.ts";
import { splitHttp } from "./traces/split-http.ts";
import { splitResponses } from "./traces/split-responses.ts";

/** Checks each response in a saved trace. It throws nothing but `Uncheckable`. */
export function checkTrace(text: string): Outcome[] {
  if (text.trim() === "") {
    throw new Uncheckable("it is empty. Save a reply in it, as with 'curl -iN … > FILE'.");
  }

  const budget = new FrameBudget();
  const outcomes: Outcome[] = [];
  const nextName = () => `response ${outcomes.length + 1}`;
  let isOwnTrace = false;

  for (const { status, body } of splitHttp(toPassage(text))) {
    budget.spend();
    // Such are 100 Continue, a proxy's answer to CONNECT, and a redirect that curl followed.
    if (body.text.trim() === "" && (status ?? 0) < 400) continue;

    const { frames, notes } = readSavedBody(body, budget);
    // Such is the command that stands above its output.
    if (status === undefined && frames.length === 0) continue;

    if (isCallsignTrace(frames[0])) {
      isOwnTrace = true;
      for (const records of splitTraces(frames)) {
        for (const outcome of checkCallsignTrace(records, budget)) outcomes.push(outcome);
      }
      continue;
    }

    const detail = explainForeign(frames, status);
    if (detail) {
      outcomes.push({ name: nextName(), wasShown: false, detail, notes: [], findings: [] });
      continue;
    }
    for (const response of splitResponses(frames)) {
      outcomes.push(checkRecording(nextName(), response, "saved"));
    }
    outcomes.at(-1)?.notes.push(...notes);
  }

  if (outcomes.some(({ wasShown }) => wasShown)) return outcomes;
  throw new Uncheckable(isOwnTrace ? explainBare(outcomes) : explainNone(outcomes));
}

function splitTraces(records: readonly Frame[]): Frame[][] {
  const traces: Frame[][] = [];

  for (const record of records) {
    if (isCallsignTrace(record)) traces.push([]);
    traces.at(-1)?.push(record);
  }
  return traces;
}

function explainNone(outcomes: readonly Outcome[]): string | undefined {
  return outcomes.at(-1)?.detail ?? explainForeign([]);
}

function explainBare(outcomes: readonly Outcome[]): string {
  const sides = outcomes.slice(-3).map(({ name, detail }) => `${name}: ${detail}`);
  return `this trace has no stream to check (${sides.join("; ")}). Read it in the console.`;
}
