import { describeFunction } from "../../formats/messages/describe-function.ts";
import type { Tool } from "../../protocol/tools.ts";
import type { ModelCall } from "../../turn/backend.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import type { Profile } from "../profile.ts";
import { commonOptions } from "../shape-body.ts";
import { renderInput } from "./render-input.ts";

const ENCRYPTED_REASONING = "reasoning.encrypted_content";

interface RequestRenderOptions {
  stream: boolean;
  asksForEncryptedReasoning: boolean;
}

/**
 * Renders a Responses request. Callsign owns the state, so the upstream gets the whole context and
 * is told to store nothing.
 */
export async function renderRequest(
  call: ModelCall,
  options: RequestRenderOptions,
  profile: Profile,
  repaired: CountRepair,
) {
  const { request, tools, toolChoice } = call;
  const hasTools = tools.length > 0;
  // An engine may refuse to include the results of a search, so it is not asked if it runs none.
  const searches = tools.some(({ type }) => type.startsWith("web_search"));
  const include = (request.include ?? []).filter(
    (name) => name !== ENCRYPTED_REASONING && (searches || !name.startsWith("web_search_call.")),
  );
  if (options.asksForEncryptedReasoning) include.push(ENCRYPTED_REASONING);

  return {
    model: call.model,
    instructions: request.instructions,
    input: await renderInput(call, profile, repaired),
    store: false,
    stream: options.stream,
    include: include.length > 0 ? include : undefined,

    tools: hasTools ? tools.map(withoutNulls) : undefined,
    tool_choice: hasTools && toolChoice !== "auto" ? toolChoice : undefined,
    parallel_tool_calls: request.parallel_tool_calls,
    max_tool_calls: request.max_tool_calls,

    text: request.text,
    reasoning: request.reasoning,
    max_output_tokens: request.max_output_tokens,
    top_logprobs: request.top_logprobs,
    truncation: request.truncation,

    service_tier: request.service_tier,
    prompt_cache_retention: request.prompt_cache_retention,
    prompt_cache_options: request.prompt_cache_options,
    moderation: request.moderation,
    access_programs: request.access_programs,
    image: request.image,
    ...commonOptions(call),
    // A stop string could cut a call, and this API has no way to say that one did.
    stop: hasTools ? undefined : request.stop,
  };
}

function withoutNulls(tool: Tool): object {
  if (tool.type === "namespace") return { ...tool, tools: tool.tools.map(withoutNulls) };
  if (tool.type !== "function") return tool;
  return { ...tool, ...describeFunction(tool), strict: tool.strict ?? undefined };
}
