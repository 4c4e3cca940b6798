import { plural } from "../../check/describe.ts";
import { isFault, type Outcome, type ReportedFinding, resultOf } from "../../check/outcome.ts";
import { RULES, type Rule } from "../../check/rules.ts";
import { printableLines } from "./printable.ts";
import type { Report } from "./report.ts";

/** One mistake in a server shows in every delta, so each rule shows only its first findings. */
const EXAMPLES = 3;

const RESULTS = { passed: "ok", failed: "FAULT", not_shown: "not shown" };

interface Sighting extends ReportedFinding {
  /** The response or probe, where there are several. */
  source: string | undefined;
}

export function formatRow(outcome: Outcome): string {
  const result = RESULTS[resultOf(outcome)];

  return printableLines([
    `${result.padEnd(9)}  ${outcome.name.padEnd(15)}  ${outcome.detail}`.trimEnd(),
    ...outcome.notes.map((note) => `${"".padEnd(9)}  TraceRecord: ${note}`),
  ]);
}

/** Groups the findings by rule, with the faults first. */
export function formatFindings({ outcomes }: Report): string {
  const byRule = new Map<Rule, Sighting[]>();

  for (const { name, findings } of outcomes) {
    for (const finding of findings) {
      const sightings = byRule.get(finding.rule) ?? [];
      sightings.push({ ...finding, source: outcomes.length > 1 ? name : undefined });
      byRule.set(finding.rule, sightings);
    }
  }

  const rank = (rule: Rule) => (isFault(RULES[rule]) ? 0 : 1);
  const groups = [...byRule].sort(([first], [second]) => rank(first) - rank(second));
  return printableLines(groups.flatMap(([rule, sightings]) => formatRule(rule, sightings)));
}

function formatRule(rule: Rule, sightings: readonly Sighting[]): string[] {
  const { severity, requires, breaks, remedy } = RULES[rule];
  const examples = pickExamples(sightings, severity === "fault" ? EXAMPLES : 1);
  const folded = sightings.length - examples.length;

  return [
    "",
    `${severity === "fault" ? "FAULT" : "deviation"} ${rule}: ${requires}`,
    ...examples.map((sighting) => `  ${placeOf(sighting)}${sighting.message}`),
    ...(folded > 0 ? [`  … and ${folded} more`] : []),
    ...(breaks ? [`  Breaks: ${breaks}.`] : []),
    `  Remedy: ${remedy}`,
  ];
}

/** Prefers findings that differ in more than their values, so that a rare one is not folded. */
function pickExamples(sightings: readonly Sighting[], count: number): Sighting[] {
  const byShape = new Map<string, Sighting>();

  for (const sighting of sightings) {
    const shape = sighting.message.replace(/"(?:[^"\\]|\\.)*"?|\d+/g, "");
    if (!byShape.has(shape)) byShape.set(shape, sighting);
    if (byShape.size === count) break;
  }
  return sightings.length <= count ? [...sightings] : [...byShape.values()];
}

function placeOf({ source, event, line, file }: Sighting): string {
  const parts = [
    source,
    event !== undefined && `event ${event}`,
    line !== undefined && `line ${line}${file ? ` of ${file}` : ""}`,
  ].filter(Boolean);

  return parts.length > 0 ? `${parts.join(", ")}: ` : "";
}

export function formatSummary({ outcomes, configuration }: Report): string {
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
