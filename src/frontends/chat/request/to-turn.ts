import type { JsonObject } from "../../../base/json.ts";
import { type CreateRequest, samplingOptions } from "../../../protocol/request.ts";
import type { FunctionTool } from "../../../protocol/tools.ts";
import { ChatHistory } from "./history.ts";
import { isUnset, otherFields, otherPaths } from "./other-fields.ts";
import { type ChatBody, chatBody, functionDefinition } from "./schema.ts";

const OWN_FIELDS = Object.keys(chatBody.shape);
const FUNCTION_FIELDS = Object.keys(functionDefinition.shape);
const STREAM_FIELDS = ["include_usage", "include_obfuscation"];

/** These fields change no answer, so an upstream that cannot be sent them loses nothing. */
const RECORD_FIELDS = ["store", "metadata", "prompt_cache_retention"];

/**
 * Engines' own fields that the run cannot pass on. They add data to every token, or they rely on the
 * last message staying as it is.
 */
const UNCARRIED = /^(return_\w+|echo|prompt_logprobs|timings_per_token|continue_final_message)$/;

/** A request as a turn. `lost` has the paths of the fields that the turn does without. */
export interface ChatTurn {
  request: CreateRequest;
  lost: string[];
}

/**
 * Turns a Chat Completions request into the request of an unstored turn. `speaksChat` says whether
 * the upstream can be sent the fields that only an engine knows.
 */
export function toTurn(body: ChatBody, speaksChat: boolean): ChatTurn {
  const history = new ChatHistory(body.messages);
  const { tools = [], reasoning_effort: effort } = body;
  const { sent, lost } = sortEngineFields(body, speaksChat);

  const request: CreateRequest = {
    model: body.model,
    input: history.items,
    store: false,
    stream: body.stream,

    tools: tools.map(({ function: definition }) => toTool(definition)),
    tool_choice: body.tool_choice,
    parallel_tool_calls: body.parallel_tool_calls,

    text: { format: formatOf(body), verbosity: body.verbosity },
    reasoning: effort && { effort, summary: undefined },
    max_output_tokens: body.max_completion_tokens ?? body.max_tokens,
    include: body.logprobs ? ["message.output_text.logprobs"] : undefined,
    ...samplingOptions.parse(body),

    user: body.user,
    safety_identifier: body.safety_identifier,
    service_tier: body.service_tier,
    prompt_cache_key: body.prompt_cache_key,

    engineFields: {
      request: sent,
      messages: history.messageFields,
      calls: history.callFields,
      reasoning: [...history.reasoningFields],
    },
    keepsReasoning: true,
    copiesSealedText: true,
    textContinuesLoop: true,
    lacksPhases: true,
  };

  const ofTools = tools.flatMap((tool, index) => [
    ...otherPaths(tool, ["type", "function"], `tools[${index}]`),
    ...otherPaths(tool.function, FUNCTION_FIELDS, `tools[${index}].function`),
  ]);
  const ofStream = otherPaths(body.stream_options ?? {}, STREAM_FIELDS, "stream_options");
  return { request, lost: [...lost, ...ofStream, ...history.lost, ...ofTools] };
}

function sortEngineFields(body: ChatBody, speaksChat: boolean) {
  // `store: false` is the default, and some providers refuse the field.
  const given = otherFields({ ...body, store: body.store || undefined }, OWN_FIELDS, isUnset) ?? {};
  const sent: [string, unknown][] = [];
  const lost: string[] = [];

  for (const [name, value] of Object.entries(given)) {
    if (UNCARRIED.test(name)) {
      if (value !== false) lost.push(name);
    } else if (speaksChat) sent.push([name, value]);
    else if (!RECORD_FIELDS.includes(name)) lost.push(name);
  }
  return { sent: Object.fromEntries(sent), lost };
}

function toTool(given: {
  name: string;
  description?: string;
  parameters?: JsonObject;
  strict?: boolean;
}): FunctionTool {
  const { name, description = null, parameters = null, strict = false } = given;
  return { type: "function", name, description, parameters, strict };
}

function formatOf({ response_format: format }: ChatBody) {
  if (format?.type !== "json_schema") return format && { type: format.type };
  const { name = "answer", ...rest } = format.json_schema;
  return { type: format.type, name, ...rest };
}
