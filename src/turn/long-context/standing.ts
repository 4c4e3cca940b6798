import { isConfigurationUpdate } from "../../protocol/items.ts";
import type { InputStep, Step } from "../pair-calls.ts";

/** Instructions, tools and settings hold until they are replaced, so no shortening touches them. */
export function isStanding(step: Step): step is InputStep {
  if (step.type !== "input") return false;
  const { item } = step;
  if (isConfigurationUpdate(item)) return true;
  return item.type === "message" ? item.role !== "user" : `${item.type}` === "additional_tools";
}
