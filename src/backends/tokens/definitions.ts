import type { JsonObject } from "../../base/json.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { ProtocolDefinition } from "../protocol-definition.ts";
import type { OpenEngine } from "./engine.ts";
import { tokenSettingsSchema } from "./settings.ts";

/** The gRPC services that sgl-router defines for SGLang and for vLLM. */
export const sglangGrpc: ProtocolDefinition = {
  ...tokenProtocol(() => import("./engines/grpc/grpc-engine.ts"), { sendsTokenizer: true }),
  routes: "grpc",
};

export const sglangGenerate: ProtocolDefinition = {
  ...tokenProtocol(() => import("./engines/sglang-generate.ts")),
  routes: "beside_v1",
};

export const vllmCompletions = tokenProtocol(() => import("./engines/vllm-completions.ts"));

export const llamacppCompletion: ProtocolDefinition = {
  ...tokenProtocol(() => import("./engines/llamacpp-completion.ts")),
  routes: "beside_v1",

  classifyError({ message }, _httpStatus, general) {
    // Token ids that the model does not have come from another model's tokenizer.
    if (!/invalid tokens/i.test(message)) return undefined;
    const advice = `${general.message}; check 'format' and 'tokenizer' on this upstream.`;
    return new ApiError(general.kind, advice, { cause: general });
  },
};

/** Defines a protocol in which Callsign renders the prompt and parses the model's tokens itself. */
function tokenProtocol(
  loadEngine: () => Promise<{ openEngine: OpenEngine }>,
  { sendsTokenizer = false } = {},
): ProtocolDefinition {
  return {
    rendersPrompt: true,
    // These quirks give the messages a shape that any model's chat template accepts.
    profile: {
      think_tags: "leading",
      reasoning_field: "reasoning_content",
      merge_user_messages: true,
      user_after_assistant: true,
      // Callsign writes the grammar itself, and offers it both the calls and the answer.
      format_with_tools: true,
      pdf_files: "inline",
    },
    settings: tokenSettingsSchema.shape,
    checkSettings: (settings) => checkSettings(settings, sendsTokenizer),

    async connect(upstream, limits, observe) {
      const { tokenConnector } = await import("./connect.ts");
      return tokenConnector(upstream, limits, observe, (await loadEngine()).openEngine);
    },
  };
}

function checkSettings(
  settings: JsonObject,
  sendsTokenizer: boolean,
): [string, string] | undefined {
  const { format, tokenizer } = settings;
  const templateKey = ["chat_template", "tool_parser"].find((key) => key in settings);

  if (templateKey && format === "harmony") return [templateKey, "the format harmony takes none"];
  if ((templateKey || format === "template") && !tokenizer && !sendsTokenizer) {
    return [templateKey ?? "format", "a template needs the model's folder, as 'tokenizer'"];
  }
  return undefined;
}
