import type { Budget } from "../budget.ts";
import { applyEdits, scanJson } from "./scan-json.ts";

const FENCE = "```";
const OPENING_FENCE = /^```(?:json(?![\w"'])|(?=[\s{[]))/i;

/** Returns the strict JSON that a text certainly means, or undefined if there is any doubt. */
export function mendSyntax(given: string, budget?: Budget): string | undefined {
  const text = withoutFence(given);
  const scan = scanJson(text, budget);
  if (!scan) return undefined;

  const { root, edits } = scan;
  const rest = text.slice(root.end);
  if (!/[^ \t\n\r]/.test(rest)) return applyEdits(text, edits);
  // Anything but closing brackets after the value may be a part of it that would be lost.
  if (!root.children || /[^\s}\]]/.test(rest)) return undefined;
  return applyEdits(text.slice(0, root.end), edits);
}

function withoutFence(text: string): string {
  const trimmed = text.trim();
  const opening = OPENING_FENCE.exec(trimmed)?.[0];
  if (!opening || !trimmed.endsWith(FENCE)) return text;
  return trimmed.slice(opening.length, -FENCE.length).trim();
}
