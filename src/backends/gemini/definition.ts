import { vertexSettingsSchema } from "../cloud/settings.ts";
import { fieldRules } from "../profile.ts";
import type { ProtocolDefinition } from "../protocol-definition.ts";
import { classifyError, readError } from "./errors.ts";

/** Google's own API for Gemini, as the Gemini API and Vertex serve it. */
export const gemini: ProtocolDefinition = {
  settings: vertexSettingsSchema.shape,
  profile: {
    api_key_header: "x-goog-api-key",
    fields: fieldRules("refuse", "min_p", "repetition_penalty", "chat_template_kwargs"),
    // Few models have the level XHIGH, so it is sent only where the configuration lists "xhigh".
    efforts: ["none", "minimal", "low", "medium", "high"],
    service_tiers: ["flex", "priority"],
    format_with_tools: true,
    missing_signature: "skip_thought_signature_validator",
    prefill: "ask",
    pdf_files: "send",
  },
  acceptsFiles: true,
  readError,
  classifyError,

  async connect(upstream, limits) {
    const { geminiConnector } = await import("./gemini-backend.ts");
    return geminiConnector(upstream, limits);
  },
};
