import type { JsonObject } from "../../base/json.ts";
import { EFFORTS, type Effort, effortsNearest } from "../../protocol/efforts.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import { PROBE_QUESTION, type TemplateProbe } from "./probe.ts";

/** How a template takes a reasoning effort. */
export interface EffortTraits {
  /** The efforts that make it raise an error. It is empty if it also raises without any effort. */
  refusedEfforts: Effort[];
  /**
   * The variable `thinking` decides how the model's turn opens, as it does for Kimi and DeepSeek.
   * For Granite 3 it only adds instructions, to reason in a form that would end up in the answer.
   */
  hasThinkingSwitch: boolean;
}

export function findEffortTraits(probe: TemplateProbe): EffortTraits {
  /** Returns the prompt from the question on, or undefined if the template raises an error. */
  function endingWith(variables: JsonObject): string | undefined {
    const prompt = probe({ ...variables, messages: [PROBE_QUESTION], add_generation_prompt: true });
    return prompt?.split(PROBE_QUESTION.content).at(-1);
  }

  const hasThinkingSwitch = endingWith({ thinking: true }) !== endingWith({ thinking: false });
  const isRefused = (effort: Effort) =>
    endingWith({ reasoning_effort: effort, ...switchesFor(effort, hasThinkingSwitch) }) ===
    undefined;
  const refusedEfforts = endingWith({}) === undefined ? [] : EFFORTS.filter(isRefused);
  return { refusedEfforts, hasThinkingSwitch };
}

/**
 * Returns the template variables for the wanted effort, or for the nearest one that is accepted.
 */
export function effortVariables(
  wanted: Effort,
  { refusedEfforts, hasThinkingSwitch }: EffortTraits,
  repaired: CountRepair,
): JsonObject {
  const effort = effortsNearest(wanted).find((each) => !refusedEfforts.includes(each));
  if (effort !== wanted) repaired("effort_changed");
  return { ...(effort && { reasoning_effort: effort }), ...switchesFor(wanted, hasThinkingSwitch) };
}

function switchesFor(effort: Effort, hasThinkingSwitch: boolean): JsonObject {
  const isOn = effort !== "none";
  return { enable_thinking: isOn, ...(hasThinkingSwitch && { thinking: isOn }) };
}
