import { argumentsSchema } from "../../protocol/tools.ts";
import type { Constraint, Demand } from "../constraints/constraint.ts";
import type { ModelFamily } from "../families/family.ts";
import type { Thought } from "./reasoning-tags.ts";
import type { Tags } from "./tags.ts";

interface Manner {
  tags: Tags;
  thought: Thought | undefined;
  family: ModelFamily | undefined;
}

/** Undefined where free text is an answer, because free text can hold any call. */
export function constraintFor(
  demand: Demand,
  { tags, thought, family }: Manner,
): Constraint | undefined {
  const { tools, answer, allowsSeveralCalls } = demand;
  if (answer === "text") return undefined;

  const spans = family
    ? tools.map((tool) => family.constraint.call(tool.name, argumentsSchema(tool), tags))
    : [];
  const repeats = !answer && allowsSeveralCalls && family?.constraint.separator;
  return {
    thought: thought && thoughtSpan(thought, tags),
    choices: answer ? [...spans, { begin: [], schema: answer, end: [] }] : spans,
    separator: repeats ? [repeats] : undefined,
  };
}

function thoughtSpan({ opener, closer, isOpen }: Thought, tags: Tags): Constraint["thought"] {
  // A model that has no such tags in its template does not reason, and is not invited to.
  if (!isOpen && !tags.isInTemplate(closer)) return undefined;
  return {
    begin: isOpen ? [] : [tags.piece(opener)],
    end: closer.startsWith("</") ? [tags.piece(closer), "\n\n"] : [tags.piece(closer)],
    isOptional: !isOpen,
  };
}
