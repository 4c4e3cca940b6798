import type { InputStep, Step } from "../pair-calls.ts";

/** Instructions and tools hold until they are replaced, so no shortening of history touches them. */
export function isStanding(step: Step): step is InputStep {
  if (step.type !== "input") return false;
  const { item } = step;
  return item.type === "message" ? item.role !== "user" : `${item.type}` === "additional_tools";
}
