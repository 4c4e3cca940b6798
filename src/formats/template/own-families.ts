import type { ModelFamily } from "../families/family.ts";
import { FAMILIES } from "../families/registry.ts";

/**
 * Markers that end a turn in every tokenizer that has them, whatever the model's family. A model's
 * files do not always list them as stop tokens.
 */
const COMMON_ENDS_OF_TURN = [
  "<|im_end|>",
  "<|eot_id|>",
  "<|eom_id|>",
  "<end_of_turn>",
  "<turn|>",
  "<|endoftext|>",
];

/**
 * Returns the families whose markers apply to a model: the one that reads its calls, if that is
 * known, and the one that its template is of. The two differ only under a `tool_parser` setting.
 */
export function ownFamilies(
  ofCalls: ModelFamily | undefined,
  ofTemplate: ModelFamily | undefined,
): ModelFamily[] {
  return FAMILIES.filter((family) => family === ofCalls || family === ofTemplate);
}

/** Returns the tags of these families that are markers if the tokenizer has tokens for them. */
export function tagsOf(families: ModelFamily[]): string[] {
  return families.flatMap(({ calls, endOfTurn = [] }) => [...calls.tags, ...endOfTurn]);
}

export function endsOfTurn(families: ModelFamily[]): string[] {
  return [...COMMON_ENDS_OF_TURN, ...families.flatMap(({ endOfTurn }) => endOfTurn ?? [])];
}
