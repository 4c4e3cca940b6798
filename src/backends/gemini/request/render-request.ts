import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { wantsLogprobs } from "../../../protocol/request.ts";
import type { ModelCall } from "../../../turn/backend.ts";
import { missingFeatureErrors, refuseResponsesOnly } from "../../responses-only.ts";
import { shapeBody } from "../../shape-body.ts";
import type { Upstream } from "../../upstream.ts";
import { renderContents } from "./contents.ts";
import { isUnreachableMedia } from "./media.ts";
import type { GeminiRenderOptions } from "./render-options.ts";
import { renderThinking } from "./thinking.ts";
import { renderTools } from "./tools.ts";

/** Builds the body of a request to generate content, on top of the upstream's configured `body`. */
export async function renderRequest(
  call: ModelCall,
  options: GeminiRenderOptions,
): Promise<JsonObject> {
  const { upstream } = options;
  const missingFeature = missingFeatureErrors(upstream.name, "Gemini's API");
  refuseResponsesOnly(call, missingFeature);
  if (endsWithUnreachableMedia(call)) {
    throw missingFeature("input", "way to this image or file: send its data, or an https URL");
  }

  const { tools, toolConfig } = renderTools(call, options);
  // Gemini refuses a format beside a forced call. Such a reply has no answer to format anyway.
  const format = toolConfig?.functionCallingConfig.mode === "ANY" ? {} : renderFormat(call);
  const config = { ...renderSampling(call), ...format };
  const body = {
    ...(await renderContents(call, options)),
    tools,
    toolConfig,
    generationConfig: shapeConfig(config, call, upstream),
    serviceTier: call.request.service_tier,
  };
  return shapeBody(body, upstream, call.adjustments);
}

/** Applies the `fields` quirk and the configured `body` inside `generationConfig` too. */
function shapeConfig(config: JsonObject, call: ModelCall, upstream: Upstream): JsonObject {
  const { generationConfig: configured } = upstream.body;
  const body = isJsonObject(configured) ? configured : {};
  const thinkingConfig = renderThinking(call, upstream.profile);
  return shapeBody({ ...config, thinkingConfig }, { ...upstream, body }, call.adjustments);
}

function renderSampling({ request, adjustments }: ModelCall): JsonObject {
  const { top_k, seed, stop = [] } = request;
  const stops = [stop].flat().filter(Boolean);
  const isUnlimited = adjustments?.fields?.max_output_tokens === "omit";

  return {
    maxOutputTokens: isUnlimited ? undefined : request.max_output_tokens,
    temperature: request.temperature,
    topP: request.top_p,
    // Engines take 0 or -1 for no limit, and Gemini takes neither.
    topK: top_k !== undefined && top_k > 0 ? top_k : undefined,
    // Gemini's seed has 32 bits.
    seed: seed === undefined ? undefined : seed | 0,
    stopSequences: stops.length > 0 ? stops : undefined,
    // Most models refuse any penalty, and many clients send 0 for none.
    presencePenalty: request.presence_penalty || undefined,
    frequencyPenalty: request.frequency_penalty || undefined,
    responseLogprobs: wantsLogprobs(request) || undefined,
    logprobs: request.top_logprobs || undefined,

    // Gemini lacks these, so the profile refuses them unless the configuration says otherwise.
    min_p: request.min_p,
    repetition_penalty: request.repetition_penalty,
    chat_template_kwargs: request.chat_template_kwargs,
  };
}

function renderFormat({ request }: ModelCall): JsonObject {
  const format = request.text?.format;
  if (!format || format.type === "text") return {};
  if (format.type === "json_object") return { responseMimeType: "application/json" };

  const { schema, description } = format;
  const responseJsonSchema = description ? { description, ...schema } : schema;
  return { responseMimeType: "application/json", responseJsonSchema };
}

/** Only the last message is checked, because a client may be unable to take back an earlier one. */
function endsWithUnreachableMedia({ steps }: ModelCall): boolean {
  const last = steps.at(-1);
  const item = last?.type === "input" && !last.isToolOutput ? last.item : undefined;
  return item?.type === "message" && item.content.some(isUnreachableMedia);
}
