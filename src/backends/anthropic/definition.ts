import { isJsonObject } from "../../base/json.ts";
import { typeOf } from "../../base/zod-schemas.ts";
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

/** The options of OpenAI and of engines that this API lacks, and that would change the answer. */
const MISSING_FIELDS = [
  ...["seed", "presence_penalty", "frequency_penalty", "logprobs"],
  ...["min_p", "repetition_penalty", "chat_template_kwargs"],
];

/** Anthropic's Messages API, as Anthropic, Bedrock, Vertex and some engines serve it. */
export const anthropic: ProtocolDefinition = {
  // This is the most that every model since Claude 4 accepts.
  defaultOutputLimit: 32_000,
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
  },

  readError(body) {
    const status = isJsonObject(body) ? STATUSES.get(typeOf(body.error)) : undefined;
    return status ? { status } : undefined;
  },

  async connect(upstream, limits) {
    const { anthropicConnector } = await import("./anthropic-backend.ts");
    return anthropicConnector(upstream, limits);
  },
};
