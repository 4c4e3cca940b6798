import { parseJsonObject } from "../../base/json.ts";
import type { CallAttributes } from "../../protocol/call-attributes.ts";
import type {
  CallWriter,
  ModelCall,
  OtherFields,
  OtherWriter,
  ReplyEnd,
  ReplyWriter,
} from "../backend.ts";
import { isClientCall } from "../tools/client-calls.ts";
import type { Stage } from "./stage.ts";
import { invalidCall } from "./stage.ts";

interface HeldCall {
  name: string;
  isFunction: boolean;
  text: string;
  isClosed: boolean;
  attributes?: CallAttributes;
  writer: CallWriter;
}

/**
 * Decides which calls are whole, whatever the upstream says of them, and closes only those. A
 * function call is whole only if its arguments are a JSON object. The last call of a cut reply never
 * is, even if its JSON parses: an engine's parser may have closed `{"path":"/home/me` by itself.
 */
export const checkCalls: Stage = (next, { call }) => {
  const calls: HeldCall[] = [];
  const builtIns = new Map<OtherWriter, OtherFields>();
  let last: CallWriter | OtherWriter | undefined;

  return {
    openCall(start) {
      const writer = next.openCall(start);
      last = writer;
      if (writer.isDropped) return writer;

      const isFunction = start.type === "function_call";
      const held: HeldCall = { name: start.name, isFunction, text: "", isClosed: false, writer };
      calls.push(held);
      return {
        native: writer.native,
        write(text) {
          held.text += text;
          writer.write(text);
        },
        close(attributes) {
          held.attributes = attributes;
          held.isClosed = true;
        },
      };
    },

    openOther(item) {
      const writer = next.openOther(item);
      if (!isClientCall(item, call.tools)) return writer;

      last = writer;
      return {
        native: writer.native,
        relay: (event) => writer.relay(event),
        close: (fields) => builtIns.set(writer, fields),
      };
    },

    async end(reported) {
      const broken = new Set(
        calls.filter((each) => each.isFunction && !parseJsonObject(each.text)),
      );
      let ending = reported;
      if (ending.reason === "stop" && broken.size > 0 && reachesLimit(call, ending)) {
        next.repaired("cut_unreported");
        ending = { ...ending, reason: "max_output_tokens" };
      }

      const isFinished = ending.reason === "stop";
      const cut = isFinished || ending.reason === "steered" ? undefined : last;
      const whole = calls.filter(
        (each) => each.isClosed && each.writer !== cut && (isFinished || !broken.has(each)),
      );

      const strictTools = ending.unenforced?.tools?.filter(({ strict }) => strict) ?? [];
      if (strictTools.length > 0 && whole.length > 0) {
        const { validateCalls } = await import("./validator.ts");
        validateCalls(whole, strictTools);
      }
      if (isFinished) for (const each of broken) fillEmptyArguments(each, next);

      for (const { writer, attributes } of whole) writer.close(attributes);
      for (const [writer, fields] of builtIns) {
        writer.close(writer === cut ? { ...fields, status: "incomplete" } : fields);
      }
      return ending;
    },
  };
};

/** A reply with broken JSON counts as cut if it has at least as many tokens as were allowed. */
function reachesLimit({ request }: ModelCall, { usage }: ReplyEnd): boolean {
  return (usage?.output_tokens ?? 0) >= (request.max_output_tokens ?? Number.POSITIVE_INFINITY);
}

/** Engines send no arguments for a function without parameters, but clients need an object. */
function fillEmptyArguments({ name, text, writer }: HeldCall, reply: ReplyWriter): void {
  if (text.trim() !== "") throw invalidCall(name, "are not a whole JSON object");
  reply.repaired("arguments_empty");
  writer.write("{}");
}
