import { TimeSlicer } from "../../../base/time-slicer.ts";
import type { ModelCall } from "../../../turn/backend.ts";
import type { GeminiContent, GeminiPart } from "../content.ts";
import { renderParts } from "./media.ts";
import { renderModelStep } from "./model-step.ts";
import type { GeminiRenderOptions } from "./render-options.ts";

const OPENING = "[The conversation begins here.]";
const CONTINUE = "Continue.";

/**
 * Renders a call's history as `systemInstruction` and `contents`. A system or developer message
 * after the start becomes the user's text in its place, so that the prompt's cache still hits.
 */
export async function renderContents(call: ModelCall, options: GeminiRenderOptions) {
  const { repaired } = options;
  const { instructions } = call.request;
  const system: GeminiPart[] = instructions ? [{ text: instructions }] : [];
  const contents: GeminiContent[] = [];
  const slicer = new TimeSlicer();

  for (const step of call.steps) {
    if (slicer.isExhausted) await slicer.yield();
    if (step.type === "model") {
      const turns = await renderModelStep(step, call.model, options, slicer);
      for (const content of turns) append(contents, content);
    } else if (step.item.type === "message") {
      const parts = renderParts(step.item.content, repaired);
      const isLeading = step.item.role !== "user" && contents.length === 0;
      // `systemInstruction` takes only text.
      if (isLeading && parts.every(({ text }) => text)) for (const part of parts) system.push(part);
      else append(contents, { role: "user", parts });
    } else {
      repaired("history_item_omitted");
    }
  }

  // Gemini refuses a call that no turn of the user's precedes, and a last turn that is the model's.
  if (contents[0]?.role === "model") {
    repaired("user_inserted");
    contents.unshift({ role: "user", parts: [{ text: OPENING }] });
  }
  if (contents.at(-1)?.role !== "user") {
    repaired("user_inserted");
    contents.push({ role: "user", parts: [{ text: CONTINUE }] });
  }
  return { contents, systemInstruction: system.length > 0 ? { parts: system } : undefined };
}

/**
 * Adds a turn, or joins it to the last one if that has the same role. Results stay by themselves,
 * because Gemini refuses a turn in which anything follows them.
 */
function append(contents: GeminiContent[], content: GeminiContent): void {
  if (content.parts.length === 0) return;
  const last = contents.at(-1);
  if (last?.role !== content.role || last.parts[0]?.functionResponse) contents.push(content);
  else for (const part of content.parts) last.parts.push(part);
}
