import type { Keyword, Visit } from "./evaluator.ts";

const unreadable: Keyword = (visit) => {
  visit.isCertain = false;
};

/** The keywords that apply further schemas to the same value. */
export const COMBINING_KEYWORDS: Record<string, Keyword> = {
  $dynamicRef: unreadable,
  $recursiveRef: unreadable,

  $ref(visit, reference) {
    const { references, mode } = visit.evaluator;
    const target = typeof reference === "string" && references.find(reference, visit.resource);
    // Following each reference only once for a value keeps the plain form from fanning out.
    const isFollowed =
      target &&
      !isBeingApplied(target.schema, visit) &&
      !(mode === "plain" && references.isRepeated(target.schema, visit.place));

    if (isFollowed) visit.include(visit.visitHere(target.schema, target.resource));
    else visit.isCertain = false;
  },

  allOf(visit, schemas) {
    for (const schema of branchesOf(visit, schemas)) {
      if (!visit.isDone) visit.include(visit.visitHere(schema));
      else return;
    }
  },

  anyOf(visit, schemas) {
    const branches = [];
    for (const schema of branchesOf(visit, schemas)) {
      const branch = visit.visitHere(schema);
      if (branch.passes && branch.isCertain && !visit.evaluated) return;
      branches.push(branch);
    }
    includeUnion(visit, branches);
  },

  oneOf(visit, schemas) {
    const branches = branchesOf(visit, schemas).map((schema) => visit.visitHere(schema));
    if (branches.filter(({ passes, isCertain }) => passes && isCertain).length > 1) {
      visit.fail("it fits several of the alternatives, and must fit exactly one");
    } else {
      includeUnion(visit, branches);
    }
  },

  not(visit, schema) {
    const { passes, isCertain } = visit.visitHere(schema);
    if (passes && isCertain) visit.fail("it fits the schema under 'not'");
    else if (passes) visit.isCertain = false;
  },

  if(visit, schema) {
    const condition = visit.visitHere(schema);
    if (condition.passes) visit.include(condition);
    if (condition.passes && !condition.isCertain) return;

    const consequence = visit.schema[condition.passes ? "then" : "else"];
    if (consequence !== undefined) visit.include(visit.visitHere(consequence));
  },
};

/** Whether a reference has led back to a schema without having descended into the value. */
function isBeingApplied(schema: unknown, visit: Visit): boolean {
  for (let at: Visit | undefined = visit; at?.place === visit.place; at = at.outer) {
    visit.budget.spend(1);
    if (at.schema === schema) return true;
  }
  return false;
}

function branchesOf(visit: Visit, schemas: unknown): unknown[] {
  if (Array.isArray(schemas) && schemas.length > 0) return schemas;
  visit.isCertain = false;
  return [];
}

function includeUnion(visit: Visit, branches: Visit[]): void {
  const passing = branches.filter(({ passes }) => passes);
  for (const branch of passing) visit.include(branch);
  if (passing.length > 0 || branches.length === 0) return;

  visit.violations.push({
    kind: "union",
    place: visit.place,
    branches: branches.map(({ violations }) => violations),
  });
}
