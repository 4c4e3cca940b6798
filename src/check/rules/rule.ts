/** A fault breaks a client or a promise. A deviation is one that known clients tolerate. */
export type Severity = "fault" | "deviation";

interface RuleText {
  severity: Severity;
  requires: string;
  /** What the server's owner can do about it. */
  remedy: string;
  /** The clients that broke when they were run against such a stream. */
  breaks?: string;
}

export function fault(requires: string, remedy: string, breaks?: string): RuleText {
  return { severity: "fault", requires, remedy, breaks };
}

export function deviation(requires: string, remedy: string): RuleText {
  return { severity: "deviation", requires, remedy };
}

export const HELPERS = "the OpenAI SDKs' stream helpers";
