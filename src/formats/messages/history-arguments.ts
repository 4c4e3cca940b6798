import { parseJsonObject } from "../../base/json.ts";
import { wellFormed } from "../../base/well-formed.ts";
import type { FunctionCall } from "../../protocol/items.ts";
import type { CountRepair } from "../../turn/repairs.ts";

/**
 * Returns a past call's arguments as the text of a JSON object. Engines parse them, and refuse the
 * whole request if they are anything else. Invalid text is therefore wrapped in an object, where
 * the model can still see it and the conversation can go on.
 */
export function renderArguments(call: FunctionCall, repaired: CountRepair): string {
  if (parseJsonObject(call.arguments)) {
    const repairedText = wellFormed(call.arguments);
    if (repairedText !== call.arguments) repaired("history_text_invalid");
    return repairedText;
  }

  repaired("history_arguments_invalid");
  if (call.arguments.trim() === "") return "{}";
  return wellFormed(JSON.stringify({ invalid_json: call.arguments }));
}
