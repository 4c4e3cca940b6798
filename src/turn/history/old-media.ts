import { type ContentPart, isMedia, isResponsesOnly, textOf } from "../../protocol/content.ts";
import type { Step } from "./steps.ts";
import { mapOutputParts } from "./steps.ts";

const NOTICE: ContentPart = {
  type: "input_text",
  text: "[An image or a file is left out here, because it could not be shown to you.]",
};

/**
 * Replaces the images, files and recordings of earlier messages and of tool outputs with a notice,
 * because the client cannot take those back. Those in its last message stay. Returns undefined if
 * there are none to replace.
 */
export function withoutOldMedia(steps: Step[]): Step[] | undefined {
  let hasChanged = false;

  function replace(parts: ContentPart[]): ContentPart[] {
    hasChanged ||= parts.some((part) => isMedia(part) || isResponsesOnly(part));
    return parts.map((part) => {
      if (isMedia(part)) return NOTICE;
      return isResponsesOnly(part) ? { type: "input_text", text: textOf(part) } : part;
    });
  }

  const changed = steps.map((step, position): Step => {
    if (step.type === "model") return mapOutputParts(step, replace);
    const isLastInput = position === steps.length - 1 && !step.isToolOutput;
    if (step.item.type !== "message" || isLastInput) return step;
    return { ...step, item: { ...step.item, content: replace(step.item.content) } };
  });
  return hasChanged ? changed : undefined;
}
