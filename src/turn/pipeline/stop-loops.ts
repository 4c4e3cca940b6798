import { HeldText } from "./held-text.ts";
import { RepetitionDetector } from "./repetition.ts";
import type { Stage } from "./stage.ts";
import { WatchedCall } from "./watched-call.ts";

/** Ends a reply that keeps repeating itself, in its text, its reasoning or its calls. */
export const stopLoops: Stage = (next, { rules }) => {
  if (!rules.stopsLoops) return undefined;

  const controller = new AbortController();
  const detector = new RepetitionDetector();

  function watch(text: string): number {
    if (!controller.signal.aborted && detector.feed(text)) {
      next.repaired("loop_stopped");
      controller.abort();
    }
    return text.length;
  }

  return {
    stop: { signal: controller.signal, ending: { reason: "other", otherReason: "repetition" } },

    openText(start) {
      const text = new HeldText(start, next, watch);
      text.announce();
      return text;
    },

    openCall(start) {
      watch(start.name);
      return new WatchedCall(next.openCall(start), watch);
    },
  };
};
