import * as z from "zod";
import { isJsonObject, type JsonObject } from "../base/json.ts";
import { jsonObject, lenient, parseFast } from "../base/zod-schemas.ts";

/** The fields of a call that say how it is made. They pass to and from an upstream unchanged. */
const callAttributes = z.object({
  /** The call may stay without an output while the conversation goes on. */
  async: lenient(z.boolean()),
  /** Who made the call: the model itself, or a program that the model wrote. */
  caller: lenient(jsonObject),
  /** The arguments that OpenAI has encrypted, as Codex's tools for sub-agents ask it to. */
  encrypted_function_args: lenient(z.array(z.string())),
});

export type CallAttributes = z.output<typeof callAttributes>;

/** Reads a call's attributes. One that is null, or of the wrong type, is left out. */
export function attributesOf(call: JsonObject): CallAttributes {
  const { async, caller, encrypted_function_args } = parseFast(callAttributes, call).data ?? {};
  return {
    ...(async !== undefined && { async }),
    ...(caller && { caller }),
    ...(encrypted_function_args && { encrypted_function_args }),
  };
}

/** The `call_id` of the `program` item that made this call, if a program did. */
export function programOf({ caller }: JsonObject): string | undefined {
  return isJsonObject(caller) && typeof caller.caller_id === "string"
    ? caller.caller_id
    : undefined;
}
