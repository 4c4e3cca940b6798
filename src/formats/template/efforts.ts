import type { JsonObject } from "../../base/json.ts";
import { EFFORTS, type Effort, effortsNearest } from "../../protocol/efforts.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import { PROBE_QUESTION, type TemplateProbe } from "./probe.ts";

/**
 * Returns the reasoning efforts that make a template raise an error. The list is empty if the
 * template also raises without any effort.
 */
export function findRefusedEfforts(probe: TemplateProbe): Effort[] {
  const renders = (variables: JsonObject) =>
    probe({ ...variables, messages: [PROBE_QUESTION], add_generation_prompt: true }) !== undefined;

  if (!renders({})) return [];
  return EFFORTS.filter(
    (effort) => !renders({ reasoning_effort: effort, ...thinkingSwitches(effort) }),
  );
}

/**
 * Returns the template variables for the wanted effort, or for the nearest one that is accepted.
 */
export function effortVariables(
  wanted: Effort,
  refused: Effort[],
  repaired: CountRepair,
): JsonObject {
  const effort = effortsNearest(wanted).find((each) => !refused.includes(each));
  if (effort !== wanted) repaired("effort_changed");
  return { ...(effort && { reasoning_effort: effort }), ...thinkingSwitches(wanted) };
}

/** Most templates read `enable_thinking`. Those of Kimi, DeepSeek and Granite read `thinking`. */
function thinkingSwitches(effort: Effort): JsonObject {
  return { enable_thinking: effort !== "none", thinking: effort !== "none" };
}
