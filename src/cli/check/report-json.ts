import { isFault, type ReportedFinding, resultOf } from "../../check/outcome.ts";
import { RULES } from "../../check/rules.ts";
import { printableLines } from "./printable.ts";
import type { Report } from "./report.ts";

/** Scripts depend on this shape: a field may be added, but none renamed or removed. */
export function reportToJson({ outcomes, configuration }: Report): string {
  const findings = outcomes.flatMap((outcome) => outcome.findings);
  const faults = findings.filter(isFault).length;

  return toJson({
    faults,
    deviations: findings.length - faults,
    checks: outcomes.map((outcome) => ({
      name: outcome.name,
      result: resultOf(outcome),
      detail: outcome.detail,
      notes: outcome.notes,
      findings: outcome.findings.map(describe),
    })),
    configuration,
  });
}

export function errorToJson(error: string): string {
  return toJson({ error });
}

function describe({ rule, severity, event, line, file, message }: ReportedFinding) {
  const { breaks = null, remedy } = RULES[rule];

  return {
    rule,
    severity,
    event: event ?? null,
    line: line ?? null,
    file: file ?? null,
    message,
    breaks,
    remedy,
  };
}

function toJson(value: unknown): string {
  return printableLines([JSON.stringify(value)]);
}
