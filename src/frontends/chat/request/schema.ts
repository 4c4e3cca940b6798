import * as z from "zod";
import { isJsonObject } from "../../../base/json.ts";
import { dispatch, jsonObject, listOf, optional, typeOf } from "../../../base/zod-schemas.ts";
import { reasoningEffort } from "../../../protocol/output-options.ts";
import { modelName, samplingOptions } from "../../../protocol/request.ts";
import { toolMode, toolName } from "../../../protocol/tools.ts";
import { message } from "./messages.ts";

const namedTool = z.object({ function: z.object({ name: z.string() }) });

/** What every engine demands of a request with tools. One that lacks it is not worth relaying. */
export const outline = z.object({
  messages: listOf(z.object({ role: z.string() })),
  tools: optional(
    listOf(dispatch((value) => (typeOf(value) === "function" ? namedTool : jsonObject))),
  ),
});

export const functionDefinition = z.looseObject({
  name: toolName,
  description: optional(z.string()),
  parameters: optional(jsonObject),
  strict: optional(z.boolean()),
});

export const tool = z.looseObject({ type: z.literal("function"), function: functionDefinition });

const namedChoice = namedTool
  .extend({ type: z.literal("function") })
  .transform(({ type, function: { name } }) => ({ type, name }));

const allowedTools = z
  .object({
    type: z.literal("allowed_tools"),
    allowed_tools: z.object({ mode: toolMode, tools: listOf(namedChoice) }),
  })
  .transform(({ type, allowed_tools }) => ({ type, ...allowed_tools }));

const toolChoice = dispatch((value) => {
  if (!isJsonObject(value)) return toolMode;
  return value.type === "allowed_tools" ? allowedTools : namedChoice;
});

const jsonSchema = z.object({
  name: optional(z.string().regex(/^[\w-]{1,64}$/, "expected up to 64 letters, digits and '_-'")),
  description: optional(z.string()),
  schema: jsonObject,
  strict: optional(z.boolean()),
});

const responseFormat = z.discriminatedUnion(
  "type",
  [
    z.strictObject({ type: z.enum(["text", "json_object"]) }),
    z.object({ type: z.literal("json_schema"), json_schema: jsonSchema }),
  ],
  "expected one of 'text', 'json_object', 'json_schema'",
);

/** A field that asks for a kind of reply that the run cannot give. */
const absent = (advice: string) => optional(z.custom<never>(() => false, advice));

export const messages = listOf(message);

/** A request that the run can carry. Any field that is not listed is the engine's own. */
export const chatBody = z.looseObject({
  model: modelName,
  messages: messages.refine((list) => list.length > 0, "expected at least one message"),
  stream: optional(z.boolean()),
  stream_options: optional(z.looseObject({ include_usage: optional(z.boolean()) })),

  tools: optional(listOf(tool)),
  tool_choice: optional(toolChoice),
  parallel_tool_calls: optional(z.boolean()),

  response_format: optional(responseFormat),
  verbosity: optional(z.enum(["low", "medium", "high"])),
  reasoning_effort: optional(reasoningEffort),
  max_tokens: optional(z.int().min(1)),
  max_completion_tokens: optional(z.int().min(1)),
  logprobs: optional(z.boolean()),
  ...samplingOptions.shape,

  user: optional(z.string()),
  safety_identifier: optional(z.string()),
  service_tier: optional(z.string()),
  prompt_cache_key: optional(z.string()),

  n: optional(z.int().min(1).max(1)),
  modalities: optional(listOf(z.literal("text"))),
  audio: absent("expected none, because this model is served with text alone"),
  functions: absent("expected 'tools' in its place"),
  function_call: absent("expected 'tool_choice' in its place"),
});

export type ChatBody = z.output<typeof chatBody>;
