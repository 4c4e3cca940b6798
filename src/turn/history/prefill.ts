import { textIn } from "../../protocol/content.ts";
import { textPart } from "../../protocol/items.ts";
import { assistantMessage } from "./rejections.ts";
import type { StepEntry } from "./steps.ts";

/**
 * Puts a prefill back at the start of the reply that continued it, so that the model is later shown
 * that reply whole.
 */
export function withPrefill(entries: StepEntry[], prefill: string): StepEntry[] {
  const found = entries.findIndex(({ item }) => item.type !== "reasoning");
  const at = found === -1 ? entries.length : found;
  const first = entries[at];
  if (first?.item.type !== "message") {
    return entries.toSpliced(at, 0, { item: assistantMessage(prefill) });
  }

  const content = [textPart("assistant", prefill + textIn(first.item.content))];
  return entries.with(at, { native: first.native, item: { ...first.item, content } });
}
