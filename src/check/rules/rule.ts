/** A fault breaks a client or a guarantee of the API. Known clients tolerate a deviation. */
export type Severity = "fault" | "deviation";

interface RuleText {
  severity: Severity;
  requires: string;
  /** What the server's owner can do about a violation. */
  remedy: string;
  /** The clients that broke when they were run against a stream that violates the rule. */
  breaks?: string;
}

export function fault(requires: string, remedy: string, breaks?: string): RuleText {
  return { severity: "fault", requires, remedy, breaks };
}

export function deviation(requires: string, remedy: string): RuleText {
  return { severity: "deviation", requires, remedy };
}

export const STREAM_HELPERS = "the OpenAI SDKs' stream helpers";
