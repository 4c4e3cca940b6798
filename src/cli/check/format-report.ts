import { plural } from "../../check/report/describe.ts";
import {
  type CheckOutcome,
  type CheckReport,
  isFault,
  type ReportedFinding,
  resultOf,
} from "../../check/report/outcome.ts";
import { printableLines } from "../../check/report/printable.ts";
import { RULES, type Rule } from "../../check/rules/catalogue.ts";

/** How many findings are printed for each rule. One mistake in a server can show in every delta. */
const EXAMPLES = 3;

const RESULTS = { passed: "ok", failed: "FAULT", not_shown: "not shown" };

interface Occurrence extends ReportedFinding {
  /** The name of the response or probe, if the report has more than one. */
  source: string | undefined;
}

export function formatRow(outcome: CheckOutcome): string {
  const result = RESULTS[resultOf(outcome)];

  return printableLines([
    `${result.padEnd(9)}  ${outcome.name.padEnd(15)}  ${outcome.detail}`.trimEnd(),
    ...outcome.notes.map((note) => `${"".padEnd(9)}  Note: ${note}`),
  ]);
}

/** Groups the findings by rule, with the faults first. */
export function formatFindings({ outcomes }: CheckReport): string {
  const byRule = new Map<Rule, Occurrence[]>();

  for (const { name, findings } of outcomes) {
    for (const finding of findings) {
      const occurrences = byRule.get(finding.rule) ?? [];
      occurrences.push({ ...finding, source: outcomes.length > 1 ? name : undefined });
      byRule.set(finding.rule, occurrences);
    }
  }

  const rank = (rule: Rule) => (isFault(RULES[rule]) ? 0 : 1);
  const groups = [...byRule].sort(([first], [second]) => rank(first) - rank(second));
  return printableLines(groups.flatMap(([rule, occurrences]) => formatRule(rule, occurrences)));
}

function formatRule(rule: Rule, occurrences: readonly Occurrence[]): string[] {
  const { severity, requires, breaks, remedy } = RULES[rule];
  const examples = pickExamples(occurrences, severity === "fault" ? EXAMPLES : 1);
  const remedies = new Set(examples.map((example) => example.remedy ?? remedy));
  const omitted = occurrences.length - examples.length;

  return [
    "",
    `${severity === "fault" ? "FAULT" : "deviation"} ${rule}: ${requires}`,
    ...examples.map((occurrence) => `  ${formatLocation(occurrence)}${occurrence.message}`),
    ...(omitted > 0 ? [`  … and ${omitted} more`] : []),
    ...(breaks ? [`  Breaks: ${breaks}.`] : []),
    ...[...remedies].map((each) => `  Remedy: ${each}`),
  ];
}

/**
 * Picks the findings to print. It prefers messages that differ in more than their quoted values, so
 * that a rare kind of finding is not hidden.
 */
function pickExamples(occurrences: readonly Occurrence[], count: number): Occurrence[] {
  const byShape = new Map<string, Occurrence>();

  for (const occurrence of occurrences) {
    const shape = occurrence.message.replace(/"(?:[^"\\]|\\.)*"?|\d+/g, "");
    if (!byShape.has(shape)) byShape.set(shape, occurrence);
    if (byShape.size === count) break;
  }
  return occurrences.length <= count ? [...occurrences] : [...byShape.values()];
}

function formatLocation({ source, event, line, file }: Occurrence): string {
  const parts = [
    source,
    event !== undefined && `event ${event}`,
    line !== undefined && `line ${line}${file ? ` of ${file}` : ""}`,
  ].filter(Boolean);

  return parts.length > 0 ? `${parts.join(", ")}: ` : "";
}

export function formatSummary({ outcomes, configuration }: CheckReport): string {
  const findings = outcomes.flatMap((outcome) => outcome.findings);
  const faults = findings.filter(isFault);
  const deviations = findings.length - faults.length;
  const rules = new Set(faults.map(({ rule }) => rule)).size;

  const spread = rules > 1 ? `, under ${rules} rules` : "";
  const verdict = rules > 0 ? `${plural(faults.length, "fault")}${spread}.` : "No faults.";
  const harmless = deviations > 0 ? ` ${plural(deviations, "harmless deviation")}.` : "";
  const settings = configuration
    ? ["", "# callsign.yaml", ...configuration.trimEnd().split("\n")]
    : [];

  return printableLines(["", verdict + harmless, ...settings]);
}
