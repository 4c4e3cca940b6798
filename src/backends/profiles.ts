import { BOOKKEEPING_FIELDS, type ChatQuirks } from "./chat/quirks.ts";
import {
  DEFAULT_PROFILE,
  fieldRules,
  type Profile,
  type Quirks,
  type SharedQuirks,
  withQuirks,
} from "./profile.ts";
import { PROTOCOLS, type Protocol } from "./registry.ts";
import type { ResponsesQuirks } from "./responses/quirks.ts";

const NO_ENGINE_OPTIONS = fieldRules(
  "refuse",
  ...["top_k", "min_p", "repetition_penalty", "chat_template_kwargs"],
);
const NO_LOGPROBS = fieldRules("refuse", "logprobs", "top_logprobs");

/** A named profile: the quirks of one engine or provider, for each protocol that it speaks. */
interface Vendor extends Partial<Record<Protocol, Quirks>> {
  chat?: Partial<SharedQuirks & ChatQuirks>;
  responses?: Partial<SharedQuirks & ResponsesQuirks>;
  /** An upstream on such a host gets this profile unasked. */
  hosts?: RegExp;
}

const OPENAI = {
  chat: {
    fields: {
      ...NO_ENGINE_OPTIONS,
      ...fieldRules("send", ...BOOKKEEPING_FIELDS),
      max_tokens: "max_completion_tokens",
    },
    reasoning_replay: "none",
    late_system: "keep",
  },
  responses: {
    fields: { ...NO_ENGINE_OPTIONS, ...fieldRules("refuse", "seed", "stop") },
    native_tools: true,
    text_files: "send",
  },
} satisfies Vendor;

/** It runs whatever model it is given, with that model's template, and perhaps with no parser. */
function localEngine(
  both: Partial<SharedQuirks> = {},
  chat: Vendor["chat"] = {},
  responses: Vendor["responses"] = {},
): Vendor {
  return {
    chat: {
      ...both,
      think_tags: "leading",
      merge_user_messages: true,
      user_after_assistant: true,
      ...chat,
    },
    responses: {
      ...both,
      // vLLM would cut the rendered prompt by tokens, through the markers of its template.
      fields: { ...both.fields, truncation: "omit" },
      hosted_tools: false,
      native_tool_choice: false,
      ...responses,
    },
  };
}

/** vLLM and SGLang ignore these, and their Responses routes refuse any other. */
const OPENAI_TIERS = ["auto", "default", "flex", "scale", "priority"];

/** No model of Groq's takes more. Its refusal says which of these efforts a model lacks. */
const GROQ_OPTIONS: Partial<SharedQuirks> = {
  efforts: ["none", "low", "medium", "high"],
  service_tiers: ["auto", "on_demand", "flex", "performance"],
};

const VENDORS = {
  default: {},
  openai: { ...OPENAI, hosts: /(^|\.)api\.openai\.com$/ },
  azure: {
    hosts: /\.(openai|services\.ai)\.azure\.com$/,
    chat: { ...OPENAI.chat, api_key_header: "api-key" },
    responses: { ...OPENAI.responses, api_key_header: "api-key" },
  },

  vllm: localEngine({ service_tiers: OPENAI_TIERS }),
  sglang: localEngine(
    { service_tiers: OPENAI_TIERS },
    // Its Rust server leaves a null content undefined, and Qwen3's template then fails.
    { reasoning_field: "reasoning_content", empty_text_with_calls: true },
    { hold_first_token: true },
  ),
  "llama.cpp": localEngine(
    { fields: { repetition_penalty: "repeat_penalty" }, schemas: "portable" },
    { reasoning_field: "reasoning_content" },
    // Its Responses route takes a `text.format`, and ignores it.
    { text_formats: [] },
  ),
  // Ollama drops what it does not know, so such an option would seem to work and do nothing.
  ollama: localEngine(
    {
      fields: NO_ENGINE_OPTIONS,
      efforts: ["none", "low", "medium", "high", "max"],
      schemas: "portable",
    },
    { reasoning_field: "reasoning" },
  ),
  lmstudio: localEngine(
    { fields: { repetition_penalty: "repeat_penalty" }, schemas: "typed" },
    { text_formats: ["json_schema"] },
  ),

  openrouter: {
    hosts: /(^|\.)openrouter\.ai$/,
    chat: { fields: fieldRules("send", "user", "prompt_cache_key"), reasoning_field: "reasoning" },
  },
  deepseek: {
    hosts: /^api\.deepseek\.com$/,
    // While it thinks it refuses a forced call, which is then sent again unforced.
    chat: {
      text_formats: ["json_object"],
      no_reasoning: "thinking_disabled",
      reasoning_replay: "all",
      missing_reasoning: "",
    },
    responses: { reasoning_replay: "all", hosted_tools: false, native_tool_choice: false },
  },
  gemini: {
    hosts: /^generativelanguage\.googleapis\.com$|(^|-)aiplatform\.googleapis\.com$/,
    chat: {
      fields: {
        ...NO_ENGINE_OPTIONS,
        ...fieldRules("omit", "verbosity", "parallel_tool_calls", "seed", "frequency_penalty"),
      },
      think_tags: "leading",
      think_tag_name: "thought",
      user_after_assistant: true,
      reasoning_replay: "none",
      missing_signature: "skip_thought_signature_validator",
    },
  },
  mistral: {
    hosts: /^(api|codestral)\.mistral\.ai$/,
    chat: {
      fields: {
        ...NO_ENGINE_OPTIONS,
        ...NO_LOGPROBS,
        ...fieldRules("omit", "verbosity", "stream_options"),
        seed: "random_seed",
        prompt_cache_key: "send",
      },
      call_ids: "nine_characters",
      file_parts: "document_url",
      reasoning_field: "parts",
      assistant_after_tool: true,
      user_after_assistant: true,
    },
  },
  kimi: {
    hosts: /^api\.(moonshot\.(ai|cn)|kimi\.(com|ai))$/,
    chat: {
      fields: {
        max_tokens: "max_completion_tokens",
        prompt_cache_key: "send",
      },
      // Which of the two it takes depends on the model, and on whether that thinks.
      forced_calls: ["named", "required"],
      no_reasoning: "thinking_disabled",
      call_ids: "numbered",
      reasoning_replay: "all",
      missing_reasoning: " ",
    },
    responses: { reasoning_replay: "all", hosted_tools: false, native_tool_choice: false },
  },
  groq: {
    hosts: /^api\.groq\.com$/,
    chat: {
      fields: {
        ...NO_ENGINE_OPTIONS,
        ...NO_LOGPROBS,
        ...fieldRules("omit", "verbosity", "stream_options"),
        max_tokens: "max_completion_tokens",
        user: "send",
      },
      ...GROQ_OPTIONS,
      think_tags: "leading",
      reasoning_field: "reasoning",
    },
    responses: {
      ...GROQ_OPTIONS,
      fields: fieldRules(
        "omit",
        "store",
        "include",
        "truncation",
        "safety_identifier",
        "prompt_cache_key",
      ),
      hosted_tools: ["browser_search", "code_interpreter", "mcp"],
      native_tool_choice: false,
    },
  },
  xai: {
    hosts: /(^|\.)api\.x\.ai$/,
    chat: { fields: fieldRules("omit", "verbosity") },
    // Codex's web search has this flag. xAI refuses it, and without it would search the live web.
    responses: { native_tool_choice: false, omit_tools_with: ["external_web_access"] },
  },
} satisfies Record<string, Vendor>;

const BY_NAME = new Map<string, Vendor>(Object.entries(VENDORS));

export const PROFILE_NAMES = [...BY_NAME.keys()];

export function profileNameFor(hostname: string): string {
  return PROFILE_NAMES.find((name) => BY_NAME.get(name)?.hosts?.test(hostname)) ?? "default";
}

export function resolveProfile(name: string, protocol: Protocol, overrides: Quirks): Profile {
  const layers = [PROTOCOLS[protocol].profile, BY_NAME.get(name)?.[protocol], overrides];
  return layers.reduce<Profile>((profile, quirks) => withQuirks(profile, quirks), DEFAULT_PROFILE);
}
