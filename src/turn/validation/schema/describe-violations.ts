import { quote } from "../../../protocol/errors.ts";
import { type Mismatch, type Place, pathOf, type Violation } from "./violation.ts";

const MAX_VIOLATIONS = 5;
const MAX_CHOICES = 12;
const MAX_LENGTH = 1500;

/** A violation as it is reported. Mismatches of one value in several branches are joined. */
type Finding = { place: Place } & ({ message: string } | { mismatches: Mismatch[] });

/** Says where a value fails and what was expected there, so that a model can correct it. */
export function describeViolations(violations: Violation[]): string {
  const findings = findingsOf(violations);
  const lines = findings.slice(0, MAX_VIOLATIONS).map((finding) => {
    const what = "message" in finding ? finding.message : describeMismatches(finding.mismatches);
    return `at ${quote(pointerTo(finding.place))}: ${what}`;
  });
  const shown = [...new Set(lines)].join("; ");
  if (shown.length <= MAX_LENGTH && findings.length <= MAX_VIOLATIONS) return shown;
  return `${shorten(shown, MAX_LENGTH)}; and in more places`;
}

function findingsOf(violations: Violation[]): Finding[] {
  return violations.slice(0, MAX_VIOLATIONS + 1).flatMap((violation) => {
    if (violation.kind === "constraint") return violation;
    if (violation.kind === "mismatch") return { place: violation.place, mismatches: [violation] };
    return findingsOfUnion(violation.place, violation.branches.map(findingsOf));
  });
}

/** Reports the branch that the model most likely meant, or else what each branch would accept. */
function findingsOfUnion(place: Place, branches: Finding[][]): Finding[] {
  const mismatchesHere = (branch: Finding[]) =>
    branch.flatMap((each) => ("mismatches" in each && each.place === place ? each.mismatches : []));

  const entered = branches.filter((branch) => mismatchesHere(branch).length === 0);
  if (entered.length === 0) {
    return [{ place, mismatches: branches.flatMap(mismatchesHere).slice(0, MAX_CHOICES + 1) }];
  }

  // A field that is not its schema's only value is the tag of another branch.
  const wrongTagOf = (branch: Finding[]) =>
    branch
      .flatMap((each) => ("mismatches" in each ? each.mismatches : []))
      .find(
        ({ place: { parent }, expected }) =>
          parent === place && "values" in expected && expected.values.length === 1,
      );
  const meant = entered.filter((branch) => !wrongTagOf(branch));
  const tags = entered.flatMap((branch) => wrongTagOf(branch) ?? []);
  const [tag] = tags;
  if (tag && meant.length === 0) {
    const mismatches = tags.filter((each) => each.place.key === tag.place.key);
    return [{ place: tag.place, mismatches: mismatches.slice(0, MAX_CHOICES + 1) }];
  }
  return meant
    .reduce((best, branch) => (branch.length < best.length ? branch : best))
    .slice(0, MAX_VIOLATIONS + 1);
}

function describeMismatches(mismatches: Mismatch[]): string {
  const all = mismatches.flatMap(({ expected }) =>
    "types" in expected
      ? expected.types.slice(0, MAX_CHOICES).map(nameOfType)
      : expected.values.slice(0, MAX_CHOICES + 1).map(show),
  );
  const choices = [...new Set(all)];
  const shown = choices.length > MAX_CHOICES ? [...choices.slice(0, MAX_CHOICES), "…"] : choices;
  return `expected ${shown.join(" or ")}, but got ${show(mismatches[0]?.value)}`;
}

function nameOfType(type: unknown): string {
  if (type === "null") return type;
  return /^[aio]/.test(`${type}`) ? `an ${type}` : `a ${type}`;
}

function show(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(shorten(value, 40));
  if (typeof value !== "object" || value === null) return `${value}`;
  return Array.isArray(value) ? "an array" : "an object";
}

const shorten = (text: string, limit: number) => quote(text, limit).slice(1, -1);

function pointerTo(place: Place): string {
  const steps = pathOf(place).map((key) =>
    `${key}`.slice(0, 200).replaceAll("~", "~0").replaceAll("/", "~1"),
  );
  return ["#", ...steps].join("/");
}
