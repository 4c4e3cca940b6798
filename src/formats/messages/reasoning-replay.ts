import type { ModelCall } from "../../turn/backend.ts";
import type { ModelStep } from "../../turn/history/steps.ts";
import { hasCalls } from "../../turn/history/steps.ts";
import type { FormatQuirks } from "../quirks.ts";

/**
 * Returns a predicate that tells whether a past turn's reasoning text is sent back to the model.
 * Opaque reasoning state, such as a signature, is always sent back.
 */
export function reasoningReplayFilter(
  { steps, request }: ModelCall,
  { reasoning_replay }: FormatQuirks,
): (step: ModelStep) => boolean {
  const wantsAll = request.keepsReasoning || request.reasoning?.context === "all_turns";
  const isWidened = wantsAll && reasoning_replay !== "none";

  switch (isWidened ? "all" : reasoning_replay) {
    case "none":
      return () => false;
    case "loop":
      return (step) => step.inLoop;
    case "all":
      return () => true;
    case "tool_turns": {
      // Keep the turns that made calls, and the answer that ended each tool loop.
      const turns = steps.filter((step) => step.type === "model");
      const madeCalls = (step: ModelStep | undefined) => step !== undefined && hasCalls(step);
      const kept = new Set(turns.filter((step, at) => madeCalls(step) || madeCalls(turns[at - 1])));
      return (step) => kept.has(step);
    }
  }
}
