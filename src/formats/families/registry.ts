import type { ModelFamily } from "./family.ts";
import { hermes } from "./hermes.ts";
import { llama3Json } from "./llama3-json.ts";
import { mistral } from "./mistral.ts";
import { qwen3Coder } from "./qwen3-coder.ts";

/**
 * Every model family. Where several match a model the first wins, so a family must come before any
 * broader one whose patterns also match it, such as that of its base model.
 */
export const FAMILIES: ModelFamily[] = [qwen3Coder, hermes, mistral, llama3Json];

/** The values of the `tool_parser` setting. */
export const FAMILY_NAMES = FAMILIES.map(({ name }) => name);

export function familyNamed(name: string): ModelFamily | undefined {
  return FAMILIES.find((family) => family.name === name);
}

/**
 * Detects a model's family from its chat template and the names that it goes by. The template
 * counts for more, because a model writes what its template shows it, whatever it is called.
 */
export function detectFamily(names: string[], template: string): ModelFamily | undefined {
  const byTemplate = FAMILIES.filter(({ templatePattern }) => templatePattern.test(template));
  const isNamed = ({ modelPattern }: ModelFamily) => names.some((name) => modelPattern.test(name));
  return byTemplate.find(isNamed) ?? byTemplate[0] ?? FAMILIES.find(isNamed);
}

/** Whether a model's name is enough to tell its family. */
export function identifiesFamily(modelName: string): boolean {
  return FAMILIES.some(({ modelPattern }) => modelPattern.test(modelName));
}
