import { effortsNearest } from "../../protocol/efforts.ts";
import type { TextFormat } from "../../protocol/request.ts";
import type { Accepted } from "../../turn/adjustments.ts";
import type { ModelCall } from "../../turn/backend.ts";
import type { CountRepair } from "../../turn/repairs.ts";

type CallRequest = ModelCall["request"];

/** Gives the request the nearest effort, tier and format that the engine has. */
export function fitOptions(
  given: CallRequest,
  accepted: Accepted,
  repaired: CountRepair,
): CallRequest {
  const { efforts, service_tiers: tiers, text_formats: formats } = accepted;
  let request = given;

  const wanted = request.reasoning?.effort;
  if (request.reasoning && wanted && efforts !== true && !efforts.includes(wanted)) {
    repaired("effort_changed");
    const effort = effortsNearest(wanted).find((each) => efforts.includes(each));
    request = { ...request, reasoning: { ...request.reasoning, effort } };
  }

  const tier = request.service_tier;
  if (tier && tiers !== true && !tiers.includes(tier)) {
    // "auto" and "default" ask for what an engine does anyway, so omitting them is no repair.
    if (tier !== "auto" && tier !== "default") repaired("tier_omitted");
    request = { ...request, service_tier: undefined };
  }

  const format = request.text?.format;
  if (!format || format.type === "text" || formats.includes(format.type)) return request;
  if (format.type === "json_object" && formats.includes("json_schema")) {
    const schema = { type: "object" };
    const anyObject: TextFormat = { type: "json_schema", name: "answer", schema };
    return { ...request, text: { ...request.text, format: anyObject } };
  }

  repaired("format_in_prompt");
  return withFormat(request, nearestFormat(format, formats));
}

/**
 * Gives the engine a weaker format to enforce, and describes the requested format in the prompt.
 */
export function withFormat(request: CallRequest, weaker: TextFormat | undefined): CallRequest {
  const own = request.text?.format;
  return {
    ...request,
    instructions: [request.instructions, own && describeFormat(own)].filter(Boolean).join("\n\n"),
    text: { ...request.text, format: weaker },
  };
}

/**
 * Falls back from a schema to JSON mode, unless the schema's root is something other than an
 * object.
 */
function nearestFormat(
  format: TextFormat,
  formats: Accepted["text_formats"],
): TextFormat | undefined {
  const isObject = format.type === "json_schema" && (format.schema.type ?? "object") === "object";
  return isObject && formats.includes("json_object") ? { type: "json_object" } : undefined;
}

function describeFormat(format: TextFormat): string {
  const ask = "Write your final answer as JSON alone, with no code fence and no other text.";
  if (format.type !== "json_schema") return `${ask} It must be an object.`;

  const purpose = format.description ? ` Its purpose: ${format.description}\n` : " ";
  return `${ask}${purpose}It must fit this JSON Schema:\n${JSON.stringify(format.schema)}`;
}

/**
 * Returns a `tool_choice` that forces a call in a form that the engine accepts. If it accepts none,
 * the model is left to choose, and the run loop still refuses a reply without a call.
 */
export function fitToolChoice(
  { toolChoice, tools }: ModelCall,
  { forced_calls: forms }: Accepted,
): ModelCall["toolChoice"] {
  if (toolChoice !== "required") {
    const isForced = typeof toolChoice === "object" && toolChoice.mode !== "auto";
    return isForced && forms.length === 0 ? "auto" : toolChoice;
  }

  const [only] = tools;
  for (const form of forms) {
    if (form === "required") return toolChoice;
    if (tools.length === 1 && only?.type === "function")
      return { type: "function", name: only.name };
  }
  return "auto";
}
