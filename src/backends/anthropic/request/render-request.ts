import { createHash } from "node:crypto";
import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { typeOf } from "../../../base/zod-schemas.ts";
import { wantsLogprobs } from "../../../protocol/request.ts";
import type { MessagesRequestFields } from "../../../protocol/turn-options.ts";
import type { ModelCall } from "../../../turn/backend.ts";
import type { CountRepair } from "../../../turn/repairs.ts";
import { withFormat } from "../../accepted/fit-options.ts";
import { isStreamed } from "../../profile.ts";
import { missingFeatureErrors, refuseResponsesOnly } from "../../responses-only.ts";
import { commonOptions, shapeBody } from "../../shape-body.ts";
import type { Upstream } from "../../upstream.ts";
import type { PausedTurn } from "../reply/message-reader.ts";
import { withCacheMarks } from "./cache-marks.ts";
import { renderHistory } from "./history.ts";
import { enforceableSchema } from "./schemas.ts";
import { fitBudget, thinkingFields } from "./thinking.ts";
import { renderChoice, renderTools } from "./tools.ts";
import { textBlocks } from "./turns.ts";

/** Builds a request's body. `describesFormat` is set if the answer's format is only in the prompt. */
export async function renderRequest(call: ModelCall, upstream: Upstream, repaired: CountRepair) {
  const { profile } = upstream;
  refuseResponsesOnly(call, missingFeatureErrors(upstream.name, "Anthropic's Messages"));
  const given = profile.native_blocks ? call.request.messagesFields : undefined;

  const schema = formatSchemaOf(call, given);
  const describesFormat = !schema && call.request.text?.format?.type === "json_schema";
  if (describesFormat) repaired("format_in_prompt");
  const request = describesFormat ? withFormat(call.request, undefined) : call.request;

  const history = await renderHistory(call, profile, given, repaired);
  const prompt = {
    tools: renderTools(call, profile, given),
    system: [...instructionBlocks(request.instructions, given), ...history.system],
    turns: history.turns,
  };
  const isMarked = given?.body.cache_control ?? upstream.body.cache_control;
  const { tools, system, turns } = isMarked ? prompt : withCacheMarks(prompt, profile.cache_marks);
  const { thinking, effort } = thinkingFields(call, profile, turns, given?.body);
  const prefill = request.prefill ? [{ role: "assistant", content: request.prefill }] : [];

  const rendered = {
    ...optionsOf(call),
    ...given?.body,
    model: call.model,
    max_tokens: request.max_output_tokens,
    stream: isStreamed(call, profile),
    system: system.length > 0 ? system : undefined,
    messages: [...turns, ...prefill],
    tools: tools.length > 0 ? tools : undefined,
    tool_choice: tools.length > 0 ? renderChoice(call) : undefined,
    thinking,
    output_config: outputConfig(given?.body.output_config, effort, schema),
    context_management: editsFor(given?.body.context_management, thinking),
  };
  const body = shapeBody(rendered, upstream, call.adjustments);
  // This API demands a limit, also where another engine's refusal would have it left out.
  body.max_tokens ??= rendered.max_tokens;
  return { body, describesFormat };
}

/** The request that continues a paused turn. Undefined if its limit on the output is used up. */
export function continuedRequest(first: JsonObject, paused: PausedTurn): JsonObject | undefined {
  const left = Number(first.max_tokens) - paused.outputTokens;
  const given = isJsonObject(first.thinking) ? first.thinking : undefined;
  const thinking = given?.type === "enabled" ? fitBudget(given, left) : given;
  if (left < 1 || (given && !thinking)) return undefined;

  return {
    ...first,
    max_tokens: left,
    thinking,
    messages: [first.messages, { role: "assistant", content: paused.content }].flat(),
    container: paused.container ?? first.container,
  };
}

function optionsOf(call: ModelCall): JsonObject {
  const { stop = [], stopSequences = [], safety_identifier, user } = call.request;
  const { prompt_cache_key: _key, ...options } = commonOptions(call);
  // Anthropic refuses a sequence of white space alone. The pipeline finds `stopSequences` anyway.
  const stops = [stop, stopSequences.filter((each) => each.trim() !== "")].flat();
  // Anthropic refuses an id that looks like an email address, and asks for a hash.
  const person = safety_identifier || user;
  const user_id = person && createHash("sha256").update(person).digest("hex");

  return {
    ...options,
    // Some SDKs send a penalty of 0 unasked, which asks for nothing.
    presence_penalty: options.presence_penalty || undefined,
    frequency_penalty: options.frequency_penalty || undefined,
    logprobs: wantsLogprobs(call.request) || undefined,
    stop: undefined,
    stop_sequences: stops.length > 0 ? stops : undefined,
    user: undefined,
    safety_identifier: undefined,
    metadata: user_id ? { user_id } : undefined,
  };
}

function formatSchemaOf({ request }: ModelCall, given: MessagesRequestFields | undefined) {
  const format = request.text?.format;
  if (format?.type !== "json_schema") return undefined;
  return given ? format.schema : enforceableSchema(format.schema);
}

/** A Messages client's own blocks keep their marks, and Claude Code's billing line stays first. */
function instructionBlocks(instructions = "", given: MessagesRequestFields | undefined) {
  if (!given || !instructions.startsWith(given.instructions)) return textBlocks(instructions);
  return [...given.system, ...textBlocks(instructions.slice(given.instructions.length).trim())];
}

function outputConfig(given: unknown, effort: unknown, schema: JsonObject | undefined) {
  const format = schema && { type: "json_schema", schema };
  const config = { ...(isJsonObject(given) ? given : {}), effort, format };
  const set = Object.entries(config).filter(([, value]) => value !== undefined);
  return set.length > 0 ? Object.fromEntries(set) : undefined;
}

/** Anthropic refuses an edit that clears thinking in a request that has no thinking. */
function editsFor(management: unknown, thinking: JsonObject | undefined): unknown {
  const thinks = thinking !== undefined && thinking.type !== "disabled";
  if (thinks || !isJsonObject(management) || !Array.isArray(management.edits)) return management;
  const edits = management.edits.filter((edit) => !`${typeOf(edit)}`.startsWith("clear_thinking"));
  return edits.length > 0 ? { ...management, edits } : undefined;
}
