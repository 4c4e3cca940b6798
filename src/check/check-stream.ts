import {
  checkFailure,
  checkLifecycle,
  checkSequence,
  splitAtTerminal,
} from "./events/check-lifecycle.ts";
import { type RecordingBounds, readEvents } from "./events/read-events.ts";
import { checkCalls } from "./items/check-calls.ts";
import { checkOutput } from "./items/check-output.ts";
import { trackItems } from "./items/track-items.ts";
import { show } from "./report/describe.ts";
import { collectFindings, type Finding, type ReportFinding } from "./report/finding.ts";

export type { Finding } from "./report/finding.ts";

/**
 * Checks the parsed events of one response against `STREAM_RULES`, and never throws. The checker
 * shares no code with the server's event builder, so that one mistake cannot hide in both.
 */
export function checkStream(events: readonly unknown[]): Finding[] {
  return collectFindings((report) => checkEvents(events, report));
}

export function checkEvents(
  values: readonly unknown[],
  report: ReportFinding,
  bounds: RecordingBounds = {},
): void {
  const { events, terminal } = splitAtTerminal(readEvents(values, report), report);

  checkSequence(events, report, bounds.isResumed);
  checkLifecycle(events, report, bounds.isResumed);
  checkFailure(events, report, bounds);

  const output = trackItems(events, report, bounds.isResumed);
  checkCalls(output.items, events, report);

  if (terminal) {
    checkOutput(output, terminal, report);
  } else if (!bounds.isCut) {
    const message = `expected a terminal event, but the last is ${show(events.at(-1)?.type)}`;
    report("terminal-present", values.length, message);
  }
}
