import { RULES, type Rule, type Severity } from "../rules/catalogue.ts";

export interface Finding {
  rule: Rule;
  severity: Severity;
  /** The event's position in the stream; the stream's length for what is missing at its end. */
  event: number;
  message: string;
}

/** The callback through which a check reports that the event at `position` breaks a rule. */
export type ReportFinding = (rule: Rule, position: number, message: string) => void;

/** Like `ReportFinding`, with a line for a finding about a frame that holds no event. */
export type ReportAt = (rule: Rule, position: number, message: string, line?: number) => void;

/** `show` truncates values, but messages also hold event types and field names of any length. */
const LONGEST_MESSAGE = 600;

export function toFinding(rule: Rule, event: number, text: string): Finding {
  const message = text.length > LONGEST_MESSAGE ? `${text.slice(0, LONGEST_MESSAGE)}…` : text;

  return { rule, severity: RULES[rule].severity, event, message };
}

/** Runs a check and returns what it reported, in stream order. */
export function collectFindings(check: (report: ReportFinding) => void): Finding[] {
  const findings: Finding[] = [];

  check((rule, event, message) => {
    findings.push(toFinding(rule, event, message));
  });

  return findings.sort((first, second) => first.event - second.event);
}
