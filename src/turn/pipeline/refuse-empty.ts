import { isPrewarm } from "../../protocol/request.ts";
import { hasText, type TextWriter } from "../backend.ts";
import { InvalidReplyError } from "../invalid-reply.ts";
import type { Stage } from "./stage.ts";

/**
 * Rejects a finished reply that has neither text nor a call. Reasoning alone is no answer. A prefill
 * may need no more text, and a stop sequence may come before any.
 */
export const refuseEmptyReply: Stage = (next, { call, rules }) => {
  if (rules.acceptsEmptyReply || isPrewarm(call.request)) return undefined;

  const messages: TextWriter[] = [];
  let hasCalls = false;
  let hasReasoning = false;

  return {
    openText(start) {
      const writer = next.openText(start);
      if (start.type === "message") messages.push(writer);
      else hasReasoning = true;
      return writer;
    },

    openCall(start) {
      hasCalls = true;
      return next.openCall(start);
    },

    openOther(item) {
      hasCalls = true;
      return next.openOther(item);
    },

    end(ending) {
      if (ending.reason !== "stop" || ending.stopSequence) return ending;
      if (hasCalls || messages.some(hasText)) return ending;
      const isOnlyReasoning = hasReasoning && messages.length === 0;
      if (call.request.prefill && !isOnlyReasoning) return ending;

      next.repaired("reply_empty");
      const ask = call.tools.length > 0 ? "Call a tool or answer now." : "Answer now.";
      throw new InvalidReplyError(
        "emptyReply",
        "The model ended its reply with neither text nor a call. Try again.",
        { of: "reply", notice: `Your last reply was empty. ${ask}` },
      );
    },
  };
};
