import * as z from "zod";
import { isJsonObject } from "../base/json.ts";
import { dispatch, jsonObject, listOf, optional } from "../base/zod-schemas.ts";
import { ApiError } from "./errors.ts";
import { clientId, inputItems, isCompactionTrigger } from "./items.ts";
import { checkRawItemCount, type Limits } from "./limits.ts";
import { metadata } from "./metadata.ts";
import { reasoningEffort, textFormat } from "./output-options.ts";
import { parseOrRefuse } from "./parse.ts";
import { checkRequestSize } from "./request-size.ts";
import { toolChoice, tools } from "./tools.ts";
import type { TurnOptions } from "./turn-options.ts";

const summaryLevel = optional(z.enum(["auto", "concise", "detailed"]));

const reasoningOptions = z
  .object({
    effort: optional(reasoningEffort),
    summary: summaryLevel,
    generate_summary: summaryLevel,
    context: optional(z.enum(["auto", "current_turn", "all_turns"])),
    mode: optional(z.string()),
    experimental: optional(jsonObject),
  })
  .transform(({ generate_summary, ...options }) => ({
    ...options,
    summary: options.summary ?? generate_summary,
  }));

const stop = z.string();
const stops = listOf(stop);

const conversationObject = z.object({ id: clientId }).transform(({ id }) => id);

export const modelName = z.string().min(1).max(512);

/** The options that have the same name and meaning in Responses and in Chat Completions. */
export const samplingOptions = z.object({
  temperature: optional(z.number().min(0).max(2)),
  top_p: optional(z.number().min(0).max(1)),
  presence_penalty: optional(z.number().min(-2).max(2)),
  frequency_penalty: optional(z.number().min(-2).max(2)),
  top_logprobs: optional(z.int().min(0).max(20)),

  // OpenAI's Responses API lacks these options, but many engines take them.
  top_k: optional(z.int().min(-1)),
  min_p: optional(z.number().min(0).max(1)),
  seed: optional(z.int()),
  stop: optional(dispatch((value) => (Array.isArray(value) ? stops : stop))),
  repetition_penalty: optional(z.number().positive()),
  chat_template_kwargs: optional(jsonObject),
});

const createRequest = z.object({
  model: modelName,
  input: optional(
    z.preprocess(
      (input) => (typeof input === "string" ? [{ role: "user", content: input }] : input),
      inputItems,
    ),
  ),
  instructions: optional(z.string()),
  stream: optional(z.boolean()),

  store: optional(z.boolean()),
  previous_response_id: optional(clientId),
  conversation: optional(
    dispatch((value) => (isJsonObject(value) ? conversationObject : clientId)),
  ),

  tools: optional(tools),
  tool_choice: optional(toolChoice),
  parallel_tool_calls: optional(z.boolean()),
  max_tool_calls: optional(z.int().min(1)),

  text: optional(
    z.object({
      format: optional(textFormat),
      verbosity: optional(z.enum(["low", "medium", "high"])),
    }),
  ),
  reasoning: optional(reasoningOptions),
  include: optional(listOf(z.string())),
  max_output_tokens: optional(z.int().min(1)),
  ...samplingOptions.shape,
  truncation: optional(z.enum(["auto", "disabled"])),

  metadata: optional(metadata),
  user: optional(z.string()),
  safety_identifier: optional(z.string().max(128)),
  service_tier: optional(z.string()),
  prompt_cache_key: optional(z.string()),
  prompt_cache_retention: optional(z.string()),
  prompt_cache_options: optional(z.looseObject({ prewarm: optional(z.boolean()) })),
  moderation: optional(jsonObject),
  access_programs: optional(jsonObject),
  image: optional(jsonObject),

  background: optional(z.boolean()),
  prompt: optional(jsonObject),
  context_management: optional(
    listOf(
      z.object({ type: z.literal("compaction"), compact_threshold: optional(z.int().min(1)) }),
    ),
  ),
});

export type CreateRequest = z.output<typeof createRequest> & TurnOptions;
export type TextFormat = z.output<typeof textFormat>;

export async function parseCreateRequest(body: unknown, limits: Limits): Promise<CreateRequest> {
  checkRawItemCount(body, limits, "context_items", "input");
  checkRequestSize(body, "input", limits);
  if (isJsonObject(body)) await inputItems.parseAhead(body.input);
  const request = parseOrRefuse(createRequest, body);

  if (request.conversation && request.previous_response_id) {
    throw new ApiError(
      "exclusiveParameters",
      "'conversation' and 'previous_response_id' are mutually exclusive. Send only one of them.",
    );
  }
  if (request.background && request.store === false) {
    throw unsupported("background", "It is read from the store, so it needs 'store: true'.");
  }
  if (request.prompt) throw unsupported("prompt", "Send the template's text as 'instructions'.");

  const trigger = request.input?.slice(0, -1).findIndex(isCompactionTrigger) ?? -1;
  if (trigger !== -1) {
    const message = "A 'compaction_trigger' must be the last item of the input.";
    throw new ApiError("invalidValue", message, { param: `input[${trigger}]` });
  }
  return request;
}

export function unsupported(param: string, way: string): ApiError {
  return new ApiError("unsupportedParameter", `Cannot honour '${param}'. ${way}`, { param });
}

/** Whether the request only fills the upstream's prompt cache, and wants no output. */
export function isPrewarm(request: CreateRequest): boolean {
  return request.prompt_cache_options?.prewarm === true;
}

export function wantsLogprobs(request: CreateRequest): boolean {
  return Boolean(request.top_logprobs || request.include?.includes("message.output_text.logprobs"));
}

/** Whether the client may send a reasoning item back with nothing but its `encrypted_content`. */
export function wantsSealedText(request: CreateRequest): boolean {
  const { store, include, tools, conversation, previous_response_id } = request;
  // LangChain can do so unannounced, and in a tool loop the model needs its reasoning back.
  const mayReplayLoop = Boolean(tools?.length) && !conversation && !previous_response_id;
  return (
    store === false || mayReplayLoop || Boolean(include?.includes("reasoning.encrypted_content"))
  );
}
