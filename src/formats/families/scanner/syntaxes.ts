import type { NamedSyntax } from "../family.ts";
import { FAMILIES, familyNamed } from "../registry.ts";
import type { FamilySyntax } from "./candidate.ts";
import { HARMONY, HARMONY_CALLS } from "./harmony-calls.ts";

/** Every syntax, once. Where several read a text alike, the first gives it its family's name. */
const SYNTAXES: FamilySyntax[] = [
  ...FAMILIES.map(({ name, calls }) => ({ family: name, syntax: calls })),
  ...FAMILIES.flatMap(({ name, strippedCalls = [] }) =>
    strippedCalls.map((syntax) => ({ family: name, syntax })),
  ),
  ...HARMONY_CALLS.map((syntax) => ({ family: HARMONY.name, syntax })),
].filter((source, at, all) => all.findIndex(({ syntax }) => syntax === source.syntax) === at);

/** Looks up the `family` that a scanner reports. */
export function syntaxNamed(name: string): NamedSyntax | undefined {
  return name === HARMONY.name ? HARMONY : familyNamed(name);
}

/** The strings at which a call of any family can begin. */
export const OPENERS = [...new Set(SYNTAXES.flatMap(({ syntax }) => syntax.openers))];

const BY_OPENER = new Map(
  OPENERS.map((opener) => [
    opener,
    SYNTAXES.filter(({ syntax }) => syntax.openers.includes(opener)),
  ]),
);

export function syntaxesOpenedBy(opener: string): FamilySyntax[] {
  return BY_OPENER.get(opener) ?? [];
}

/** Families that write bare calls on purpose come first, so that such a call is named as theirs. */
const BARE_SYNTAXES = SYNTAXES.flatMap((source) =>
  source.syntax.bare ? { source, ...source.syntax.bare } : [],
).toSorted((one, other) => Number(other.isUsual ?? false) - Number(one.isUsual ?? false));

/**
 * Returns the syntaxes in which a text may be a call that lacks its opening tag. Returns undefined
 * if the text is too short to tell.
 */
export function bareSyntaxesOf(text: string, toolNames: string[]) {
  const names = toolNames.filter((name) => name[0] === text[0]);
  const matches: typeof BARE_SYNTAXES = [];

  for (const bare of BARE_SYNTAXES) {
    const { prefixes = [], afterName = [] } = bare;
    const starts = [...prefixes, ...names.flatMap((name) => afterName.map((next) => name + next))];
    if (starts.some((start) => start.length > text.length && start.startsWith(text)))
      return undefined;
    if (starts.some((start) => text.startsWith(start))) matches.push(bare);
  }
  return matches;
}
