import { programOf } from "../../protocol/call-attributes.ts";
import { quote } from "../../protocol/errors.ts";
import { kindOf } from "../../protocol/item-kinds.ts";
import type { TextWriter } from "../backend.ts";
import { hasText, RetryableError } from "../backend.ts";
import { dropItem } from "../detached-writers.ts";
import { isClientCall } from "../tools/client-calls.ts";
import type { ToolIdentity } from "../tools/list-tools.ts";
import { keyOf } from "../tools/list-tools.ts";
import type { Stage } from "./stage.ts";

/**
 * Enforces `tool_choice` and `parallel_tool_calls`, which many engines ignore. A forbidden call is
 * dropped before the client hears of it. If that leaves no answer at all, the attempt fails.
 */
export const enforceToolPolicy: Stage = (next, { call }) => {
  const { mode, only } = call.policy;
  const allowed = only && new Set(only.map(keyOf));
  const maxCalls = call.request.parallel_tool_calls === false ? 1 : Number.POSITIVE_INFINITY;
  const messages: TextWriter[] = [];
  let callCount = 0;
  let usedHostedTool = false;
  let firstDropped: string | undefined;

  function admit(tool: ToolIdentity, program: string | undefined): boolean {
    // With programmatic tool calling, code that the model wrote makes this call, and would hang
    // without its output. So the call does not count against the limit.
    const mayRunProgram = mode !== "none" && (allowed?.has("programmatic_tool_calling") ?? true);
    if (program !== undefined && mayRunProgram) {
      usedHostedTool = true;
      return true;
    }

    const isAllowed = mode !== "none" && (allowed?.has(keyOf(tool)) ?? true);
    if (isAllowed && callCount < maxCalls) {
      callCount++;
      return true;
    }
    firstDropped ??= tool.name ?? tool.type;
    next.repaired("call_suppressed");
    return false;
  }

  return {
    openText(start) {
      const writer = next.openText(start);
      if (start.type === "message") messages.push(writer);
      return writer;
    },

    openCall: (start) =>
      admit(start, programOf(start.attributes ?? {})) ? next.openCall(start) : dropItem(),

    openOther(item) {
      // Only a call that the client would run can be held back. A hosted tool has already run.
      if (!isClientCall(item, call.tools)) usedHostedTool ||= kindOf(item.type).runBy !== undefined;
      else if (!admit({ type: item.type }, programOf(item))) return dropItem();
      return next.openOther(item);
    },

    end(ending) {
      if (ending.reason !== "stop" || ending.stopSequence || callCount > 0 || usedHostedTool)
        return ending;

      if (firstDropped !== undefined && (mode === "required" || !messages.some(hasText))) {
        throw violation(`called ${quote(firstDropped)}, which 'tool_choice' does not allow`);
      }
      if (mode === "required") throw violation("called no tool, though 'tool_choice' demands one");
      return ending;
    },
  };
};

function violation(problem: string): RetryableError {
  return new RetryableError(
    "narrow_tools",
    "toolChoiceViolated",
    `The model ${problem}. Try again, or offer it only the tools that it may call.`,
    { param: "tool_choice" },
  );
}
