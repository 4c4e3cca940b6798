import { parseJsonObject } from "../../base/json.ts";
import { wellFormed } from "../../base/well-formed.ts";
import type { FunctionCall } from "../../protocol/items.ts";
import type { CountRepair } from "../../turn/repairs.ts";

/**
 * Engines parse the arguments of past calls, and refuse the whole request over one that is not a
 * JSON object. Wrapping such text keeps it in the model's sight and the conversation alive.
 */
export function renderArguments(call: FunctionCall, repaired: CountRepair): string {
  if (parseJsonObject(call.arguments)) {
    const mended = wellFormed(call.arguments);
    if (mended !== call.arguments) repaired("history_text_invalid");
    return mended;
  }

  repaired("history_arguments_invalid");
  if (call.arguments.trim() === "") return "{}";
  return wellFormed(JSON.stringify({ invalid_json: call.arguments }));
}
