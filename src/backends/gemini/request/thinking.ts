import type { JsonObject } from "../../../base/json.ts";
import type { Effort } from "../../../protocol/efforts.ts";
import type { ModelCall } from "../../../turn/backend.ts";
import type { Profile } from "../../profile.ts";
import { generationOf } from "../models.ts";

/** A model that takes levels cannot stop thinking, so "none" is its lowest level. */
export const THINKING_LEVELS: Record<Effort, string> = {
  none: "MINIMAL",
  minimal: "MINIMAL",
  low: "LOW",
  medium: "MEDIUM",
  high: "HIGH",
  xhigh: "XHIGH",
  max: "XHIGH",
};

/** Every model of Gemini 2.5 takes the budgets from 512 to 24,576. Only Pro refuses 0. */
const THINKING_BUDGETS: Record<Effort, number> = {
  none: 0,
  minimal: 512,
  low: 1024,
  medium: 8192,
  high: 24_576,
  xhigh: 32_768,
  max: 32_768,
};

/** Returns the form in which this call's model is told how much to think. */
export function thinkingFormOf({ model, adjustments }: ModelCall, profile: Profile) {
  const form = adjustments?.thinking ?? profile.thinking;
  if (form !== "auto") return form;

  const generation = generationOf(model);
  if (generation >= 3) return "level";
  return generation >= 2.5 ? "budget" : "omit";
}

/** Renders `thinkingConfig`. A client that asks for reasoning also gets Gemini's summary of it. */
export function renderThinking(call: ModelCall, profile: Profile): JsonObject | undefined {
  const { effort, summary } = call.request.reasoning ?? {};
  const form = thinkingFormOf(call, profile);
  if (form === "omit" || !(effort || summary)) return undefined;
  if (!effort) return { includeThoughts: true };

  // Gemini refuses a level beside a budget, so both keys are set, to replace any configured one.
  return {
    includeThoughts: effort === "none" ? undefined : true,
    thinkingLevel: form === "level" ? THINKING_LEVELS[effort] : undefined,
    thinkingBudget: form === "budget" ? THINKING_BUDGETS[effort] : undefined,
  };
}
