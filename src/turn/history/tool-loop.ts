import { hasCalls, type Step } from "./steps.ts";

/**
 * Treats the messages that follow the results of calls as part of their tool loop, so that the
 * loop's reasoning still goes back to the model. Only a reply without calls then ends a loop.
 */
export function continueLoopOverText(steps: Step[]): Step[] {
  const lastAnswer = steps.findLastIndex((step) => step.type === "model" && !hasCalls(step));
  let followsResults = false;

  return steps.map((step, index) => {
    if (step.type === "input") return followsResults ? { ...step, followsResults } : step;
    followsResults = hasCalls(step);
    return index > lastAnswer ? { ...step, inLoop: true } : step;
  });
}
