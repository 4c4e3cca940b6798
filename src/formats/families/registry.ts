import { cohere } from "./cohere.ts";
import { deepseekV4, deepseekV32 } from "./deepseek-dsml.ts";
import { deepseekV3, deepseekV31 } from "./deepseek-v3.ts";
import type { ModelFamily } from "./family.ts";
import { gemma4 } from "./gemma4.ts";
import { glm45, glm47 } from "./glm.ts";
import { granite, granite4, granite20b } from "./granite.ts";
import { hermes } from "./hermes.ts";
import { kimiK2 } from "./kimi-k2.ts";
import { lfm2 } from "./lfm2.ts";
import { llama3Json } from "./llama3-json.ts";
import { minimaxM2 } from "./minimax-m2.ts";
import { mistral } from "./mistral.ts";
import { pythonic } from "./pythonic.ts";
import { qwen3Coder } from "./qwen3-coder.ts";
import { seedOss } from "./seed-oss.ts";
import { step3 } from "./step3.ts";

/**
 * Every model family. Where several match a model the first wins, so a family must come before any
 * broader one whose patterns also match it, such as that of its base model.
 */
export const FAMILIES: ModelFamily[] = [
  deepseekV3,
  deepseekV31,
  deepseekV32,
  deepseekV4,
  glm47,
  glm45,
  kimiK2,
  minimaxM2,
  gemma4,
  step3,
  cohere,
  qwen3Coder,
  seedOss,
  hermes,
  mistral,
  llama3Json,
  pythonic,
  lfm2,
  granite,
  granite4,
  granite20b,
];

/** The families' own names. */
export const FAMILY_NAMES = FAMILIES.map(({ name }) => name);

/** A family's own name comes last, so that it outranks another's alias. */
const BY_NAME = new Map([
  ...FAMILIES.toReversed().flatMap((family) =>
    [...Object.values(family.engineParsers), ...(family.aliases ?? [])].map(
      (alias) => [alias, family] as const,
    ),
  ),
  ...FAMILIES.map((family) => [family.name, family] as const),
]);

/** The values of the `tool_parser` setting: the families' names, and the engines' for them. */
export const PARSER_NAMES = [...BY_NAME.keys()].toSorted();

export function familyNamed(name: string): ModelFamily | undefined {
  return BY_NAME.get(name);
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
