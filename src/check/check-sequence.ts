import { show } from "./describe.ts";
import type { Report } from "./finding.ts";
import { numberOf } from "./json.ts";
import type { StreamEvent } from "./read-events.ts";

export function checkSequence(
  events: readonly StreamEvent[],
  report: Report,
  isResumed = false,
): void {
  const unnumbered = events.filter(({ body }) => body.sequence_number === undefined);
  const [first] = unnumbered;

  if (first) {
    const message = `${unnumbered.length} of ${events.length} events have no sequence_number`;
    report("sequence-present", first.position, message);
  }

  // Counting resumes from each jump, so that one lost event is one finding.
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
