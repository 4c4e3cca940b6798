import type { JsonObject } from "../base/json.ts";
import { ITEM_KINDS } from "./item-kinds.ts";
import type { Call, CallOutput } from "./items.ts";

/** The fields of a failed output, for the calls whose output is more than a text. */
const FAILURES = new Map<string, (reason: string) => JsonObject>([
  ["apply_patch_call", (output) => ({ status: "failed", output })],
  [
    "shell_call",
    (stderr) => ({ output: [{ stdout: "", stderr, outcome: { type: "exit", exit_code: 1 } }] }),
  ],
  ["tool_search_call", () => ({ execution: "client", tools: [] })],
]);

/** Makes an output for a call that has no result, with the reason as its content. */
export function failedOutput({ type, call_id }: Call, reason: string): CallOutput {
  const link = { id: `item_${call_id}`, call_id };
  if (type === "function_call" || type === "custom_tool_call") {
    return { type: `${type}_output`, ...link, output: reason, status: "incomplete" };
  }

  return {
    type: ITEM_KINDS[type].output,
    ...link,
    ...(FAILURES.get(type)?.(reason) ?? { output: reason }),
  };
}
