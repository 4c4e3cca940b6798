import { isJsonObject } from "../../base/json.ts";
import { vertexSettingsSchema } from "../cloud/settings.ts";
import { fieldRules } from "../profile.ts";
import type { ProtocolDefinition } from "../protocol-definition.ts";
import { SAMPLING_FIELDS } from "./quirks.ts";

/** An error inside a stream has no status, so its type stands for the one that it would have had. */
const STATUSES = new Map<unknown, number>([
  ["invalid_request_error", 400],
  ["authentication_error", 401],
  ["billing_error", 402],
  ["permission_error", 403],
  ["request_too_large", 413],
  ["rate_limit_error", 429],
  ["timeout_error", 504],
  ["overloaded_error", 529],
]);

/** An account without credit, or at its spending limit, gets a 400 with these words. */
const NO_CREDIT =
  /^Your credit balance is too low|^You have reached your specified .{0,20}usage limits/;

/** The options of OpenAI and of engines that this API lacks, and that would change the answer. */
const MISSING_FIELDS = [
  ...["seed", "presence_penalty", "frequency_penalty", "logprobs"],
  ...["min_p", "repetition_penalty", "chat_template_kwargs"],
];

/** Anthropic's Messages API, as Anthropic, Bedrock, Vertex and some engines serve it. */
export const anthropic: ProtocolDefinition = {
  // This is the most that every model since Claude 4 accepts.
  defaultOutputLimit: 32_000,
  settings: vertexSettingsSchema.shape,
  profile: {
    api_key_header: "x-api-key",
    fields: {
      ...fieldRules("omit", ...SAMPLING_FIELDS),
      ...fieldRules("refuse", ...MISSING_FIELDS),
    },
    efforts: ["none", "low", "medium", "high", "xhigh", "max"],
    service_tiers: [],
    text_formats: ["json_schema"],
    format_with_tools: true,
    prefill: "trailing",
    pdf_files: "send",
  },

  readError(body) {
    const error = isJsonObject(body) && isJsonObject(body.error) ? body.error : {};
    const status = STATUSES.get(error.type);
    return status ? { status, isUnpaid: NO_CREDIT.test(String(error.message)) } : undefined;
  },

  async connect(upstream, limits) {
    const { anthropicConnector } = await import("./anthropic-backend.ts");
    return anthropicConnector(upstream, limits);
  },
};
