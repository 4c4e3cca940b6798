import type { JsonObject } from "../../../base/json.ts";
import { type FunctionCall, shownReasoning } from "../../../protocol/items.ts";
import type { Entry, NativeState } from "../../../turn/history/entry.ts";
import type { TurnResult } from "../../../turn/ports.ts";

/** The state that Chat Completions has fields for. Any other state of an upstream goes sealed. */
const OPEN_STATE = ["extra_content", "reasoning_details"];

/** Engines differ in what they call reasoning, and a client may read only its own engine's name. */
export function reasoningFieldOf(native: NativeState | undefined): string {
  return native?.field === "reasoning" ? "reasoning" : "reasoning_content";
}

/** The message of a reply that is not streamed. */
export function messageOf(result: TurnResult) {
  const parts = partsOf(result);
  const texts = parts.flatMap((part) => (part.type === "output_text" ? part.text : []));
  const refusals = parts.flatMap((part) => (part.type === "refusal" ? part.refusal : []));
  const calls = wholeCalls(result).map((call) => toolCallOf(call, result));

  return {
    role: "assistant",
    content: texts.length === 0 && calls.length + refusals.length > 0 ? null : texts.join(""),
    refusal: refusals.join("") || null,
    ...reasoningOf(result.output),
    ...lateFieldsOf(result),
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}

export function logprobsOf(result: TurnResult) {
  const content = partsOf(result).flatMap((part) =>
    part.type === "output_text" ? part.logprobs : [],
  );
  return content.length > 0 ? { content, refusal: null } : null;
}

/** The calls that a client may run. One that was cut is left out. */
export function wholeCalls({ output }: TurnResult): Entry<FunctionCall>[] {
  return output.flatMap(({ item, native }) =>
    item.type === "function_call" && item.status === "completed" ? { item, native } : [],
  );
}

export function toolCallOf({ item, native }: Entry<FunctionCall>, result?: TurnResult) {
  return {
    ...result?.ending?.engineFields?.calls?.get(native?.callId),
    id: item.call_id,
    type: "function",
    function: { name: item.name, arguments: item.arguments },
    extra_content: native?.opaque?.extra_content,
  };
}

/** The fields of a message that a stream sends whole, at its end. SDKs do not add up their pieces. */
export function lateFieldsOf(result: TurnResult): JsonObject {
  const annotations = partsOf(result)
    .flatMap((part) => (part.type === "output_text" ? part.annotations : []))
    .map(({ type, ...fields }) => ({ type, [String(type)]: fields }));
  const seals = sealsOf(result.output);

  return {
    ...result.ending?.engineFields?.message,
    ...(annotations.length > 0 && { annotations }),
    ...(seals.length > 0 && { reasoning_details: seals }),
  };
}

function partsOf({ output }: TurnResult) {
  return output.flatMap(({ item }) => (item.type === "message" ? item.content : []));
}

function reasoningOf(output: Entry[]): Record<string, string> {
  const fields: Record<string, string> = {};
  for (const { item, native } of output) {
    if (item.type !== "reasoning") continue;
    const text = shownReasoning(item);
    const field = reasoningFieldOf(native);
    if (text) fields[field] = (fields[field] ?? "") + text;
  }
  return fields;
}

/** Sealed reasoning takes the form that OpenRouter gave it, because clients send that one back. */
function sealsOf(output: Entry[]) {
  const hasClosedState = output.some(({ native }) =>
    Object.keys(native?.opaque ?? {}).some((name) => !OPEN_STATE.includes(name)),
  );
  return (hasClosedState ? output : [])
    .flatMap(({ item }) => (item.type === "reasoning" ? item : []))
    .map(({ id, encrypted_content: data }, index) => {
      return { type: "reasoning.encrypted", id, data, format: "unknown", index };
    });
}
