import type { JsonObject } from "../../base/json.ts";
import { EFFORTS, type Effort, effortsNearest } from "../../protocol/efforts.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import { PROBE_QUESTION, type Probe } from "./probe.ts";

/** The efforts that a template raises on. It is empty if the template raises without one too. */
export function findRefusedEfforts(probe: Probe): Effort[] {
  const renders = (variables: JsonObject) =>
    probe({ ...variables, messages: [PROBE_QUESTION], add_generation_prompt: true }) !== undefined;

  if (!renders({})) return [];
  return EFFORTS.filter(
    (effort) => !renders({ reasoning_effort: effort, enable_thinking: effort !== "none" }),
  );
}

/** The variables that give a template the wanted effort, or else the nearest one that it takes. */
export function effortVariables(
  wanted: Effort,
  refused: Effort[],
  repaired: CountRepair,
): JsonObject {
  const effort = effortsNearest(wanted).find((each) => !refused.includes(each));
  if (effort !== wanted) repaired("effort_changed");
  return { ...(effort && { reasoning_effort: effort }), enable_thinking: wanted !== "none" };
}
