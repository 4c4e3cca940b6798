import { parseJsonObject } from "../../base/json.ts";
import type { ModelCall, OtherFields, ReplyEnd } from "../backend.ts";
import { isClientCall } from "../tools/client-calls.ts";
import type { Stage } from "./stage.ts";
import { WatchedCall } from "./watched-call.ts";

interface UnconfirmedCall {
  /** A function call's arguments so far. Undefined for any other call, and for a dropped one. */
  text?: string;
  /** Passes the backend's `close` on. Absent until the backend has closed the call. */
  close?(isCut: boolean): void;
}

/**
 * Holds each call's `close` until the reply has ended, because only the ending tells whether it was
 * cut. The last call of a cut reply is never closed, even if its JSON parses: an engine's parser may
 * have closed `{"path":"/home/me` by itself.
 */
export const detectCuts: Stage = (next, { call }) => {
  const calls: UnconfirmedCall[] = [];

  return {
    openCall(start) {
      const writer = next.openCall(start);
      const isJson = start.type === "function_call" && !writer.isDropped;
      const pending: UnconfirmedCall = { text: isJson ? "" : undefined };
      calls.push(pending);
      return new WatchedCall(
        writer,
        (text) => {
          if (isJson) pending.text += text;
        },
        (attributes) => {
          pending.close = (isCut) => {
            if (!isCut) writer.close(attributes);
          };
        },
      );
    },

    openOther(item) {
      const writer = next.openOther(item);
      if (!isClientCall(item, call.tools)) return writer;

      const pending: UnconfirmedCall = {};
      calls.push(pending);
      return {
        native: writer.native,
        relay: (event) => writer.relay(event),
        close(fields: OtherFields) {
          pending.close = (isCut) =>
            writer.close(isCut ? { ...fields, status: "incomplete" } : fields);
        },
      };
    },

    end(reported) {
      if (reported.missingCall && calls.length === 0) throw reported.missingCall;

      let ending = reported;
      if (ending.reason === "stop" && reachesLimit(call, ending) && calls.some(isBroken)) {
        next.repaired("cut_unreported");
        ending = { ...ending, reason: "max_output_tokens" };
      }

      const wasCut = ending.reason !== "stop" && ending.reason !== "steered";
      // A model that was stuck in a loop did not mean its repeated calls, so none of them may run.
      const firstCut = ending.otherReason === "repetition" ? 0 : calls.length - 1;
      for (const [index, { close }] of calls.entries()) close?.(wasCut && index >= firstCut);
      return ending;
    },
  };
};

function isBroken({ text }: UnconfirmedCall): boolean {
  return text !== undefined && !parseJsonObject(text);
}

/** A reply with broken JSON counts as cut if it has at least as many tokens as were allowed. */
function reachesLimit({ request }: ModelCall, { usage }: ReplyEnd): boolean {
  return (usage?.output_tokens ?? 0) >= (request.max_output_tokens ?? Number.POSITIVE_INFINITY);
}
