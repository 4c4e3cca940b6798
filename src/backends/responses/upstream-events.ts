import * as z from "zod";
import { dispatch, jsonObject, lenient, optional, typeOf } from "../../base/zod-schemas.ts";
import { attributesOf } from "../../protocol/call-attributes.ts";
import { contentPart, logprob } from "../../protocol/content.ts";
import { otherItemType } from "../../protocol/items.ts";
import { reportedFields } from "../../protocol/reported-fields.ts";
import { toUsage } from "../../protocol/usage.ts";

// Few providers' streams follow OpenAI's or the Open Responses specification, so nearly every field
// is optional.

const text = optional(z.string());
const name = lenient(z.string().min(1));
const count = lenient(z.int().nonnegative());
const logprobs = lenient(z.array(logprob));

const part = z.object({
  type: name,
  text,
  refusal: text,
  annotations: lenient(z.array(jsonObject)),
  logprobs,
});

const textItem = z.object({
  type: z.enum(["message", "reasoning"]),
  id: name,
  phase: name,
  status: name,
  content: optional(z.array(part)),
  summary: optional(z.array(part)),
  encrypted_content: name,
});

const callItem = z
  .looseObject({
    type: z.enum(["function_call", "custom_tool_call"]),
    id: name,
    call_id: name,
    name,
    namespace: name,
    status: name,
    arguments: optional(z.string().or(jsonObject.transform((object) => JSON.stringify(object)))),
    input: text,
  })
  .transform((call) => {
    const { type, id, call_id, name, namespace, status } = call;
    const text = call.arguments ?? call.input ?? "";
    return { type, id, call_id, name, namespace, status, text, attributes: attributesOf(call) };
  });

const otherItem = z.looseObject({ type: otherItemType(Boolean, "expected a type"), id: name });

/** A part that no client could send back becomes text. */
const agentPart = contentPart.or(
  jsonObject.transform((part) => ({
    type: "input_text",
    text: typeof part.text === "string" ? part.text : JSON.stringify(part),
  })),
);

/**
 * Callsign parses an agent message when a client sends it back, so it is coerced to a valid shape
 * here.
 */
const agentMessage = otherItem.extend({
  author: z.string().catch(""),
  recipient: z.string().catch(""),
  content: z.array(agentPart).catch([]),
});

const item = dispatch((value) => {
  switch (typeOf(value)) {
    case "message":
    case "reasoning":
      return textItem;
    case "function_call":
    case "custom_tool_call":
      return callItem;
    case "agent_message":
      return agentMessage;
    default:
      return otherItem;
  }
});

const usage = z
  .object({
    input_tokens: count,
    output_tokens: count,
    total_tokens: count,
    input_tokens_details: lenient(z.object({ cached_tokens: count, cache_write_tokens: count })),
    output_tokens_details: lenient(z.object({ reasoning_tokens: count })),
  })
  .transform((counts) =>
    toUsage({
      input: counts.input_tokens,
      output: counts.output_tokens,
      total: counts.total_tokens,
      cached: counts.input_tokens_details?.cached_tokens,
      cacheWrites: counts.input_tokens_details?.cache_write_tokens,
      reasoning: counts.output_tokens_details?.reasoning_tokens,
    }),
  );

export const terminalResponse = z.object({
  status: name,
  output: optional(z.array(item)),
  error: z.unknown().optional(),
  incomplete_details: lenient(z.object({ reason: name })),
  usage: lenient(usage),
  service_tier: name,
  ...reportedFields.shape,
});

/** An event about one item. Which of the fields it has depends on its type. */
export const itemEvent = z.object({
  output_index: count,
  item_id: name,
  summary_index: count,
  item: optional(item),
  part: optional(part),
  delta: lenient(z.string()),
  text: lenient(z.string()),
  refusal: lenient(z.string()),
  arguments: lenient(z.string()),
  input: lenient(z.string()),
  name,
  logprobs,
  annotation: lenient(jsonObject),
});

export type UpstreamPart = z.output<typeof part>;
export type UpstreamText = z.output<typeof textItem>;
export type UpstreamCall = z.output<typeof callItem>;
export type UpstreamOther = z.output<typeof otherItem>;
export type UpstreamItem = z.output<typeof item>;
export type TerminalResponse = z.output<typeof terminalResponse>;
export type UpstreamItemEvent = z.output<typeof itemEvent>;
