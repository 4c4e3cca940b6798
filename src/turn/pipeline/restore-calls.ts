import { JsonNesting, parseJsonObject } from "../../base/json.ts";
import type { CallStart, CallWriter, OtherFields, OtherWriter, ReplyWriter } from "../backend.ts";
import { adoptNative, type NativeState } from "../history/entry.ts";
import { invalidCall } from "../invalid-reply.ts";
import { BUILT_IN_TOOLS, type BuiltInTool } from "../tools/built-in-tools.ts";
import { customInputIn, type Toolbox } from "../tools/toolbox.ts";
import { InputReader } from "./input-reader.ts";
import type { Stage } from "./stage.ts";

/** Arguments that become an item's fields must stay shallow enough to be sent back in a request. */
const MAX_DEPTH = 64;

/** Turns each function call back into a call of the tool that the function stood for. */
export const restoreCalls: Stage = (next, { toolbox }) =>
  toolbox && { openCall: (start) => openRestored(start, toolbox, next) };

function openRestored(start: CallStart, toolbox: Toolbox, reply: ReplyWriter): CallWriter {
  if (start.type !== "function_call" || start.namespace) return reply.openCall(start);

  const tool = toolbox.find(start.name);
  // An unknown function is released, so that the client can tell the model that there is none.
  if (!tool) return reply.openCall(start);

  const builtIn = BUILT_IN_TOOLS.get(tool.type);
  if (builtIn) return builtInWriter(tool.type, builtIn, start, reply);

  const attributes =
    tool.tool.async === true ? { ...start.attributes, async: true } : start.attributes;
  const target = { name: tool.name ?? start.name, namespace: tool.namespace, attributes };
  return tool.type === "custom"
    ? customWriter({ type: "custom_tool_call", ...target }, reply)
    : reply.openCall({ type: "function_call", ...target });
}

function customWriter(start: CallStart, reply: ReplyWriter): CallWriter {
  const writer = reply.openCall(start);
  const reader = new InputReader();
  let json = "";
  let sent = "";

  return {
    native: writer.native,

    write(piece) {
      const text = reader.read(piece);
      json += piece;
      sent += text;
      writer.write(text);
    },

    close(attributes) {
      const { input, isMisnamed } = customInputIn(json) ?? {};
      if (!input?.startsWith(sent)) throw invalidCall(start.name, "hold no single 'input' text");
      if (isMisnamed) reply.repaired("input_misnamed");
      writer.write(input.slice(sent.length));
      writer.close(attributes);
    },
  };
}

/** Clients need a built-in call's fields in its first event, so it opens once its JSON is whole. */
function builtInWriter(
  type: string,
  tool: BuiltInTool,
  start: CallStart,
  reply: ReplyWriter,
): CallWriter {
  const native: NativeState = { origin: "" };
  const nesting = new JsonNesting();
  let json = "";
  let wasRead = false;
  let opened: { item: OtherFields; writer: OtherWriter } | undefined;

  return {
    native,

    write(piece) {
      json += piece;
      if (wasRead || !nesting.feed(piece).closed) return;
      wasRead = true;

      const fields = tool.restore.safeParse(parseJsonObject(json)).data;
      if (!fields || nesting.deepest > MAX_DEPTH) return;
      const { caller } = start.attributes ?? {};
      const item = { type: tool.callType, call_id: "", caller, ...fields };
      opened = { item, writer: reply.openOther({ ...item, status: "in_progress" }) };
    },

    close() {
      if (!opened) throw invalidCall(type, "do not fit its parameters");
      const { item, writer } = opened;
      adoptNative(writer.native, native);
      writer.close({ ...item, status: "completed" });
    },
  };
}
