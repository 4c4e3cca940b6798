import { ApiError, quote } from "../../protocol/errors.ts";
import { unsupported } from "../../protocol/request.ts";
import type { ModelCall } from "../../turn/backend.ts";
import { hasCalls } from "../../turn/history/steps.ts";
import { FAMILY_NAMES } from "../families/registry.ts";
import type { TemplateTraits } from "./render-variables.ts";

const USE_CHAT = "or its 'protocol' to chat, so that the engine renders and parses";

/** Throws if the model would not be shown the tool loop so far, or its calls could not be read. */
export function refuseUnservedTools(
  call: ModelCall,
  upstream: string,
  { omitted, family }: TemplateTraits,
): void {
  if (call.tools.length === 0) return;
  const hasPastCalls = call.steps.some((step) => step.type === "model" && hasCalls(step));
  if (omitted === "tools" || (omitted && hasPastCalls)) {
    throw unsupported(
      "tools",
      `The template of upstream '${upstream}' has no place for ${omitted}. ` +
        `Set its 'chat_template' to one that has, ${USE_CHAT}.`,
    );
  }
  if (!family) {
    throw unsupported(
      "tools",
      `It is not known how ${quote(call.model)} writes a call. Set 'tool_parser' on upstream ` +
        `'${upstream}' (${FAMILY_NAMES.join(", ")}), ${USE_CHAT}.`,
    );
  }
}

/** The error for a template that raised one, or that uses Jinja which the library cannot run. */
export function refusedByTemplate(reason: string, upstream: string): ApiError {
  const message =
    `The template of upstream '${upstream}' refused the context: ${quote(reason, 500)}. ` +
    `If the request is sound, set the upstream's 'chat_template' to another, ${USE_CHAT}.`;
  return new ApiError("upstreamRefused", message, { param: "input" });
}
