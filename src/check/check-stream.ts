import { checkCalls } from "./check-calls.ts";
import { checkFailure } from "./check-failure.ts";
import { checkLifecycle, splitAtTerminal } from "./check-lifecycle.ts";
import { checkOutput } from "./check-output.ts";
import { checkSequence } from "./check-sequence.ts";
import { show } from "./describe.ts";
import { collectFindings, type Finding, type Report } from "./finding.ts";
import { followItems } from "./follow-items.ts";
import { type Extent, readEvents } from "./read-events.ts";

export type { Finding } from "./finding.ts";

/**
 * Holds the parsed events of one response to the catalogue in `rules.ts`, and never throws.
 * The checker shares no code with the server, so that one mistake cannot hide in both.
 */
export function checkStream(events: readonly unknown[]): Finding[] {
  return collectFindings((report) => checkEvents(events, report));
}

export function checkEvents(values: readonly unknown[], report: Report, extent: Extent = {}): void {
  const { events, terminal } = splitAtTerminal(readEvents(values, report), report);

  checkSequence(events, report, extent.isResumed);
  checkLifecycle(events, report, extent.isResumed);
  checkFailure(events, report, extent);

  const output = followItems(events, report, extent.isResumed);
  checkCalls(output.items, events, report);

  if (terminal) {
    checkOutput(output, terminal, report);
  } else if (!extent.isCut) {
    const message = `expected a terminal event, but the last is ${show(events.at(-1)?.type)}`;
    report("terminal-present", values.length, message);
  }
}
