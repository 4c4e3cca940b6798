import { show } from "./describe.ts";
import type { Report } from "./finding.ts";
import { listOf, objectOf } from "./json.ts";
import type { Snapshot } from "./streamed-item.ts";

/** The fields without which clients refuse a finished item, or drop it. */
export function checkWholeItem(label: string, { position, item }: Snapshot, report: Report): void {
  const { type, status, summary, content } = item;
  const needsStatus = type === "message" || type === "function_call";

  if (needsStatus && status !== "completed" && status !== "incomplete") {
    const message = `expected ${label} to be completed or incomplete, got ${show(status)}`;
    report("item-status", position, message);
  }

  if (type === "reasoning" && !Array.isArray(summary)) {
    report("item-lists", position, `expected a summary list in ${label}, got ${show(summary)}`);
  }

  const bare = listOf(content)
    .map(objectOf)
    .find((part) => part.type === "output_text" && !Array.isArray(part.annotations));

  if (bare) {
    const message = `expected an annotations list in ${label}, got ${show(bare.annotations)}`;
    report("item-lists", position, message);
  }
}
