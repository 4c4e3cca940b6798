import { describeFunction } from "../../formats/messages/describe-function.ts";
import { isImageById, withDocumentUrls } from "../../formats/messages/render-content.ts";
import { renderMessages } from "../../formats/messages/render-messages.ts";
import { quote } from "../../protocol/errors.ts";
import { type TextFormat, unsupported, wantsLogprobs } from "../../protocol/request.ts";
import type { Tool, ToolChoice } from "../../protocol/tools.ts";
import type { ModelCall } from "../../turn/backend.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import { isStreamed } from "../profile.ts";
import { missingFeatureErrors, refuseResponsesOnly } from "../responses-only.ts";
import { commonOptions } from "../shape-body.ts";
import type { Upstream } from "../upstream.ts";
import { prefillFields } from "./prefill.ts";

export async function renderRequest(call: ModelCall, upstream: Upstream, repaired: CountRepair) {
  const { request, tools, toolChoice } = call;
  const hasTools = tools.length > 0;
  const stream = isStreamed(call, upstream.profile);
  const effort = request.reasoning?.effort;
  const turnsThinkingOff =
    effort === "none" && upstream.profile.no_reasoning === "thinking_disabled";
  const missingFeature = missingFeatureErrors(upstream.name, "Chat Completions");
  refuseResponsesOnly(call, missingFeature);
  if (endsWithImageById(call))
    throw missingFeature(
      "input",
      "image by an id that is not from /v1/files: upload it, or send its URL or its data",
    );
  const messages = await renderMessages(call, upstream.profile, repaired);

  // Only what the client set is sent, so that the engine's own defaults hold for the rest.
  return {
    model: call.model,
    messages: upstream.profile.file_parts === "file" ? messages : messages.map(withDocumentUrls),
    stream,
    stream_options: stream ? { include_usage: true } : undefined,

    tools: hasTools ? tools.map((tool) => renderTool(tool, upstream.name)) : undefined,
    tool_choice: hasTools && toolChoice !== "auto" ? renderChoice(toolChoice) : undefined,
    parallel_tool_calls: hasTools ? request.parallel_tool_calls : undefined,

    response_format: renderFormat(request.text?.format),
    verbosity: request.text?.verbosity,
    reasoning_effort: turnsThinkingOff ? undefined : effort,
    thinking: turnsThinkingOff ? { type: "disabled" } : undefined,
    max_tokens: request.max_output_tokens,
    logprobs: wantsLogprobs(request) || undefined,
    top_logprobs: request.top_logprobs || undefined,
    service_tier: request.service_tier === "auto" ? undefined : request.service_tier,
    ...commonOptions(call),
    ...prefillFields(call, upstream.profile),
    ...request.engineFields?.request,
  };
}

function renderTool(tool: Tool, upstream: string) {
  if (tool.type !== "function") {
    throw unsupported("tools", `Upstream '${upstream}' takes no tool of type ${quote(tool.type)}.`);
  }
  return {
    type: "function",
    function: { ...describeFunction(tool), strict: tool.strict || undefined },
  };
}

function renderChoice(choice: ToolChoice) {
  if (typeof choice === "string" || choice.type !== "function") return choice;
  return { type: "function", function: { name: choice.name } };
}

function renderFormat(format: TextFormat | undefined) {
  if (format?.type !== "json_schema") return format?.type === "json_object" ? format : undefined;
  const { type, ...json_schema } = format;
  return { type, json_schema };
}

function endsWithImageById({ steps }: ModelCall): boolean {
  const last = steps.at(-1);
  const item = last?.type === "input" ? last.item : undefined;
  return item?.type === "message" && item.content.some(isImageById);
}
