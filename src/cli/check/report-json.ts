import {
  type CheckReport,
  isFault,
  type ReportedFinding,
  resultOf,
} from "../../check/report/outcome.ts";
import { printableLines } from "../../check/report/printable.ts";
import { RULES } from "../../check/rules/catalogue.ts";

/**
 * Formats the report for `--json`. Users' scripts depend on this shape, so a field may be added,
 * but none may be renamed or removed.
 */
export function reportToJson({ outcomes, configuration }: CheckReport): string {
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

function describe({ rule, severity, event, line, file, message, remedy }: ReportedFinding) {
  return {
    rule,
    severity,
    event: event ?? null,
    line: line ?? null,
    file: file ?? null,
    message,
    breaks: RULES[rule].breaks ?? null,
    remedy: remedy ?? RULES[rule].remedy,
  };
}

function toJson(value: unknown): string {
  return printableLines([JSON.stringify(value)]);
}
