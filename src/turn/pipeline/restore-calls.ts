import { JsonNesting, parseJsonObject } from "../../base/json.ts";
import type { CallStart, CallWriter, OtherFields, OtherWriter, ReplyWriter } from "../backend.ts";
import type { NativeState } from "../history/entry.ts";
import { BUILT_IN_TOOLS, type BuiltInTool } from "../tools/built-in-tools.ts";
import type { Toolbox } from "../tools/toolbox.ts";
import { InputReader } from "./input-reader.ts";
import type { Stage } from "./stage.ts";
import { invalidCall } from "./stage.ts";

/** Arguments that become an item's fields must stay shallow enough to be sent back in a request. */
const MAX_DEPTH = 64;

/** Turns each function call back into a call of the tool that the function stood for. */
export const restoreCalls: Stage = (next, { toolbox }) =>
  toolbox && { openCall: (start) => openRestored(start, toolbox, next) };

function openRestored(start: CallStart, toolbox: Toolbox, reply: ReplyWriter): CallWriter {
  if (start.type !== "function_call" || start.namespace) return reply.openCall(start);

  const exact = toolbox.find(start.name);
  const tool = exact ?? toolbox.findDotted(start.name);
  // An unknown function is released, so that the client can tell the model that there is none.
  if (!tool) return reply.openCall(start);
  if (!exact) reply.repaired("name_qualified");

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
      const input = inputIn(json, reply);
      if (!input?.startsWith(sent)) throw invalidCall(start.name, "hold no single 'input' text");
      writer.write(input.slice(sent.length));
      writer.close(attributes);
    },
  };
}

function inputIn(json: string, reply: ReplyWriter): string | undefined {
  const given = parseJsonObject(json) ?? {};
  if (typeof given.input === "string") return given.input;

  // If the arguments hold a single string, that is the input, whatever the model named it.
  const [only, ...others] = Object.values(given);
  if (typeof only !== "string" || others.length > 0) return undefined;
  reply.repaired("input_misnamed");
  return only;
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
      Object.assign(writer.native, { ...native, origin: writer.native.origin });
      writer.close({ ...item, status: "completed" });
    },
  };
}
