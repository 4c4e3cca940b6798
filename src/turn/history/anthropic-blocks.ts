import { isJsonObject } from "../../base/json.ts";
import { ANTHROPIC_BLOCK } from "../../protocol/item-kinds.ts";
import { userMessage } from "./compaction.ts";
import type { Entry } from "./entry.ts";
import type { Step } from "./steps.ts";

const isBlock = ({ item }: Entry) => item.type === ANTHROPIC_BLOCK;

/**
 * Leaves out the items that hold a block of Anthropic's, for an upstream that cannot read those. A
 * client may have dropped all that a compaction stands for, so its summary stays, as the user's text.
 */
export function withoutAnthropicBlocks(steps: Step[]): Step[] {
  if (!steps.some((step) => step.type === "model" && step.entries.some(isBlock))) return steps;

  return steps.flatMap((step) => {
    if (step.type === "input" || !step.entries.some(isBlock)) return step;
    const summaries = step.entries.filter(isBlock).flatMap(summaryIn);
    const entries = step.entries.filter((entry) => !isBlock(entry));
    return entries.length > 0 ? [...summaries, { ...step, entries }] : summaries;
  });
}

function summaryIn({ item: { block } }: Entry): Step[] {
  if (!isJsonObject(block) || block.type !== "compaction" || !block.content) return [];
  const text = `A summary of the conversation so far:\n\n${block.content}`;
  return [{ type: "input", item: userMessage(text), isToolOutput: true }];
}
