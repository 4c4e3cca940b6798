import { type ContentPart, isMedia, type MediaPart } from "../../protocol/content.ts";
import { type Item, isCompaction, isFromModel } from "../../protocol/items.ts";
import type { Entry } from "../history/entry.ts";
import { mapOutputParts, outputsOf, type Step } from "../history/steps.ts";

/** Where a client has just put a part. A part that is in neither place belongs to an earlier turn. */
export type NewPlace = "message" | "tool_output";

/** Whether a part is a file, or an image by id. An image by URL or by data needs no change. */
export function isFilePart(part: ContentPart): part is MediaPart {
  return isMedia(part) && (part.type === "input_file" || !part.image_url);
}

/** The id of a part that has nothing else to go by. */
export function fileIdOf(part: MediaPart): string | undefined {
  const content = part.type === "input_image" ? part.image_url : part.file_data || part.file_url;
  return content ? undefined : part.file_id;
}

export function filePartsIn(steps: Step[]): MediaPart[] {
  const found: MediaPart[] = [];
  for (const step of steps) {
    for (const item of step.type === "input" ? [step.item] : outputsOf(step)) {
      for (const part of partsOfItem(item)) if (isFilePart(part)) found.push(part);
    }
  }
  return found;
}

/** The file parts after the model's last reply. A client that replays its history sends older ones too. */
export function newFileParts(input: Entry[]): Map<MediaPart, NewPlace> {
  const lastReply = input.findLastIndex(({ item }) => isFromModel(item) || isCompaction(item));
  const found = new Map<MediaPart, NewPlace>();
  for (const { item } of input.slice(lastReply + 1)) {
    for (const part of partsOfItem(item)) {
      if (isFilePart(part)) found.set(part, item.type === "message" ? "message" : "tool_output");
    }
  }
  return found;
}

/** Copies only the steps that have one of these parts. */
export function replaceParts(steps: Step[], replacements: Map<ContentPart, ContentPart>): Step[] {
  const isChanged = (item: Item) => partsOfItem(item).some((part) => replacements.has(part));
  const replace = (parts: ContentPart[]) => parts.map((part) => replacements.get(part) ?? part);

  return steps.map((step): Step => {
    if (step.type === "model") {
      return outputsOf(step).some(isChanged) ? mapOutputParts(step, replace) : step;
    }
    const { item } = step;
    if (!isChanged(item)) return step;
    const parts = replace(partsOfItem(item));
    if (item.type === "message" || item.type === "agent_message") {
      return { ...step, item: { ...item, content: parts } };
    }
    return hasOutputParts(item) ? { ...step, item: { ...item, output: parts } } : step;
  });
}

const NO_PARTS: ContentPart[] = [];

function partsOfItem(item: Item): ContentPart[] {
  if (item.type === "message" || item.type === "agent_message") return item.content;
  return hasOutputParts(item) && typeof item.output !== "string" ? item.output : NO_PARTS;
}

function hasOutputParts(item: Item) {
  return item.type === "function_call_output" || item.type === "custom_tool_call_output";
}
