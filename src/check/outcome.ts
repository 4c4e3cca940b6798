import type { Finding } from "./finding.ts";

/** A finding about a whole exchange has no event and no line. */
export interface ReportedFinding extends Omit<Finding, "event"> {
  event?: number;
  line?: number;
  /** The saved reply that the event and the line are in, for a probe of a live server. */
  file?: string;
}

/** What became of one response of a file, or of one probe. */
export interface Outcome {
  name: string;
  /** False when nothing could be judged, as when a model declines to call a tool. */
  wasShown: boolean;
  /** One line on what was seen. */
  detail: string;
  /** What the reader should know before trusting the findings. */
  notes: string[];
  findings: ReportedFinding[];
}

/** Nothing could be checked. The message names the cause and the way out. */
export class Uncheckable extends Error {}

export const isFault = ({ severity }: Pick<Finding, "severity">) => severity === "fault";

export function resultOf({ wasShown, findings }: Outcome): "passed" | "failed" | "not_shown" {
  if (findings.some(isFault)) return "failed";
  return wasShown ? "passed" : "not_shown";
}
