import { estimateStep } from "./estimate.ts";
import type { Step } from "./steps.ts";
import { isInstructionOrSetting } from "./steps.ts";

/** An engine does not say by how much a history is too long, so each try drops about this share. */
const SHARE = 0.25;

/**
 * Drops the oldest turns. Returns undefined when only the latest is left. A step holds its calls
 * together with their outputs, so they are never separated.
 */
export function withoutOldest(steps: Step[]): Step[] | undefined {
  const turns = turnsOf(steps.filter((step) => !isInstructionOrSetting(step)));
  const current = turns.pop() ?? [];
  // Once only the last turn is left, the earlier rounds of its tool loop are dropped.
  const rounds = current.slice(0, -1).filter(({ type }) => type === "model");
  const droppable = turns.length > 0 ? turns : rounds.map((round) => [round]);
  if (droppable.length === 0) return undefined;

  const dropped = new Set<Step>();
  let owed = SHARE * steps.reduce((total, step) => total + estimateStep(step), 0);
  for (const group of droppable) {
    for (const step of group) {
      dropped.add(step);
      owed -= estimateStep(step);
    }
    if (owed <= 0) break;
  }
  return steps.filter((step) => !dropped.has(step));
}

/** Groups steps into turns, each of which is the user's input and the model's replies to it. */
function turnsOf(steps: Step[]): Step[][] {
  const turns: Step[][] = [];
  for (const [at, step] of steps.entries()) {
    const begins = at === 0 || (step.type === "input" && steps[at - 1]?.type === "model");
    if (begins) turns.push([step]);
    else turns.at(-1)?.push(step);
  }
  return turns;
}
