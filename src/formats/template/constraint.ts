import { argumentsSchema } from "../../protocol/tools.ts";
import type { Constraint, Requirements } from "../constraints/constraint.ts";
import type { ModelFamily } from "../families/family.ts";
import type { ExpectedReasoning } from "./reasoning-tags.ts";
import type { Tags } from "./tags.ts";

interface ConstraintOptions {
  tags: Tags;
  reasoning: ExpectedReasoning | undefined;
  family: ModelFamily | undefined;
}

/**
 * Builds the constraint for a model with a chat template. Returns undefined if free text is
 * allowed, because a grammar that allows any text also allows any call.
 */
export function constraintFor(
  requirements: Requirements,
  { tags, reasoning, family }: ConstraintOptions,
): Constraint | undefined {
  const { tools, answer, allowsSeveralCalls } = requirements;
  if (answer === "text") return undefined;

  const spans = family
    ? tools.map((tool) => family.constraint.call(tool.name, argumentsSchema(tool), tags))
    : [];
  const repeats = !answer && allowsSeveralCalls && family?.constraint.separator;
  return {
    reasoning: reasoning && reasoningSpan(reasoning, tags),
    choices: answer ? [...spans, { begin: [], schema: answer, end: [] }] : spans,
    separator: repeats ? [repeats] : undefined,
  };
}

function reasoningSpan(
  { opener, closer, isOpen }: ExpectedReasoning,
  tags: Tags,
): Constraint["reasoning"] {
  // A model whose template lacks the tags does not reason, so the grammar does not offer them.
  if (!isOpen && !tags.isInTemplate(closer)) return undefined;
  return {
    begin: isOpen ? [] : [tags.piece(opener)],
    end: closer.startsWith("</") ? [tags.piece(closer), "\n\n"] : [tags.piece(closer)],
    isOptional: !isOpen,
  };
}
