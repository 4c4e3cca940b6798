import { programOf } from "../../protocol/call-attributes.ts";
import { quote } from "../../protocol/errors.ts";
import { isCallType, isProgramItem } from "../../protocol/items.ts";
import { typeOf } from "../../protocol/schema.ts";
import { isHosted, type Tool } from "../../protocol/tools.ts";
import {
  type CallWriter,
  type Generate,
  type OtherFields,
  type OtherWriter,
  RemediableError,
  type Reply,
  type TextWriter,
} from "../backend.ts";
import { keyOf, type ToolIdentity } from "./list-tools.ts";

/** Takes the writes of a call that the client will never see. */
export const SUPPRESSED: CallWriter & OtherWriter = {
  get native() {
    return { origin: "" };
  },
  write() {},
  relay() {},
  close() {},
};

/**
 * Enforces `tool_choice` and `parallel_tool_calls`, which many engines ignore. A forbidden call is
 * suppressed before the client hears of it. A reply that is then no answer at all is a failure.
 */
export function enforceToolPolicy(generate: Generate): Generate {
  return async (call, reply) => {
    const { mode, only } = call.policy;
    const allowed = only && new Set(only.map(keyOf));
    const limit = call.request.parallel_tool_calls === false ? 1 : Number.POSITIVE_INFINITY;
    let calls = 0;
    let usedHostedTool = false;
    const messages: TextWriter[] = [];
    let suppressed: string | undefined;

    function admit(tool: ToolIdentity, program: string | undefined): boolean {
      // The model made one call, to a program that now waits for this one and would hang without it.
      const mayRunProgram = mode !== "none" && (allowed?.has("programmatic_tool_calling") ?? true);
      if (program !== undefined && mayRunProgram) {
        usedHostedTool = true;
        return true;
      }

      const isAllowed = mode !== "none" && (allowed?.has(keyOf(tool)) ?? true);
      if (isAllowed && calls < limit) {
        calls++;
        return true;
      }
      suppressed ??= tool.name ?? tool.type;
      reply.repaired("call_suppressed");
      return false;
    }

    const guarded: Reply = {
      ...reply,
      openText(start) {
        const writer = reply.openText(start);
        if (start.type === "message") messages.push(writer);
        return writer;
      },
      openCall: (start) =>
        admit(start, programOf(start.attributes ?? {})) ? reply.openCall(start) : SUPPRESSED,
      openOther(item) {
        // Only calls that the client would run can be held back. A hosted tool has already run.
        if (!isClientCall(item, call.tools)) {
          usedHostedTool ||= /_call$|_request$/.test(item.type) || isProgramItem(item.type);
        } else if (!admit({ type: item.type }, programOf(item))) {
          return SUPPRESSED;
        }
        return reply.openOther(item);
      },
    };

    const ending = await generate(call, guarded);
    if (ending.reason !== "stop" || calls > 0 || usedHostedTool) return ending;

    const spoke = messages.some(({ isEmpty }) => !isEmpty);
    if (suppressed !== undefined && (mode === "required" || !spoke)) {
      throw violation(`called ${quote(suppressed)}, which 'tool_choice' does not allow`);
    }
    if (mode === "required") throw violation("called no tool, though 'tool_choice' demands one");
    return ending;
  };
}

/** Whether the client is to run this item. A tool search or a shell can be run by either side. */
export function isClientCall(item: OtherFields, tools: Tool[]): boolean {
  if (!isCallType(item.type)) return false;
  if (item.execution) return item.execution === "client";
  if (item.environment && item.type.includes("shell")) return typeOf(item.environment) === "local";
  if (!/^(tool_search|shell)_call$/.test(item.type)) return true;
  // An item may not say who runs it until it is done. The tool's own settings do.
  return !tools.some((tool) => `${tool.type}_call` === item.type && isHosted(tool));
}

/** Whether the turn cannot go on until the client has run or approved this item. */
export function awaitsClient(item: OtherFields, tools: Tool[]): boolean {
  return typeOf(item) === "mcp_approval_request" || isClientCall(item, tools);
}

function violation(fault: string): RemediableError {
  return new RemediableError(
    "narrow_tools",
    "toolChoiceViolated",
    `The model ${fault}. Try again, or offer it only the tools that it may call.`,
    { param: "tool_choice" },
  );
}
