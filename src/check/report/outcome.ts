import type { Finding } from "./finding.ts";

/** A finding as the report shows it. One about a whole exchange has no event and no line. */
export interface ReportedFinding extends Omit<Finding, "event"> {
  event?: number;
  line?: number;
  /** For a probe of a live server: the saved reply that `event` and `line` refer to. */
  file?: string;
  /** Replaces the remedy of the rule with one that suits this server. */
  remedy?: string;
}

/** The result of checking one response in a file, or of running one probe. */
export interface CheckOutcome {
  name: string;
  /** False when nothing could be judged, as when a model declines to call a tool. */
  isConclusive: boolean;
  /** A one-line summary of what was observed. */
  detail: string;
  /** Caveats that the reader should know before trusting the findings. */
  notes: string[];
  findings: ReportedFinding[];
}

/** Thrown when nothing could be checked. The message gives the cause and the remedy. */
export class UncheckableError extends Error {}

export const isFault = ({ severity }: Pick<Finding, "severity">) => severity === "fault";

export function resultOf({
  isConclusive,
  findings,
}: CheckOutcome): "passed" | "failed" | "not_shown" {
  if (findings.some(isFault)) return "failed";
  return isConclusive ? "passed" : "not_shown";
}

export interface CheckReport {
  outcomes: CheckOutcome[];
  /** For a Chat engine, the text of a configuration file that suits it. */
  configuration?: string;
}
