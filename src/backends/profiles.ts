import { SAMPLING_FIELDS } from "./anthropic/quirks.ts";
import { BOOKKEEPING_FIELDS, type ChatQuirks } from "./chat/quirks.ts";
import { ANTHROPIC_HOST, BEDROCK_MANTLE_HOST } from "./cloud/hosts.ts";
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
import { isVertex } from "./upstream.ts";

const NO_ENGINE_OPTIONS = fieldRules(
  "refuse",
  ...["top_k", "min_p", "repetition_penalty", "chat_template_kwargs"],
);
const NO_LOGPROBS = fieldRules("refuse", "logprobs", "top_logprobs");

/** A named profile: the quirks of one engine or provider, for each protocol that it speaks. */
interface Vendor extends Partial<Record<Protocol, Quirks>> {
  chat?: Partial<SharedQuirks & ChatQuirks>;
  responses?: Partial<SharedQuirks & ResponsesQuirks>;
  /** An upstream whose host matches gets this profile unless the configuration names another. */
  hosts?: RegExp;
  /** Takes the place of `hosts` for a service that is known by its paths. */
  serves?(url: URL): boolean;
}

/** OpenAI enforces schemas itself, and applies an answer's format to the answer alone. */
const ENFORCES_SCHEMAS = { stream_arguments: true, format_with_tools: true };

const OPENAI = {
  chat: {
    ...ENFORCES_SCHEMAS,
    fields: {
      ...NO_ENGINE_OPTIONS,
      ...fieldRules("send", ...BOOKKEEPING_FIELDS),
      max_tokens: "max_completion_tokens",
    },
    reasoning_replay: "none",
    late_system: "keep",
    pdf_files: "send",
    prefill: "ask",
  },
  responses: {
    ...ENFORCES_SCHEMAS,
    fields: { ...NO_ENGINE_OPTIONS, ...fieldRules("refuse", "seed", "stop") },
    native_tools: true,
    text_files: "send",
    pdf_files: "send",
  },
} satisfies Vendor;

/**
 * Builds the profile of a self-hosted engine. Such an engine runs any model with that model's own
 * chat template, and may have been started without a reasoning parser.
 */
function localEngine(
  both: Partial<SharedQuirks> = {},
  chat: Vendor["chat"] = {},
  responses: Vendor["responses"] = {},
): Vendor {
  return {
    chat: {
      ...both,
      pdf_files: "inline",
      think_tags: "leading",
      merge_user_messages: true,
      user_after_assistant: true,
      ...chat,
    },
    responses: {
      ...both,
      pdf_files: "inline",
      // vLLM would truncate the rendered prompt by tokens, cutting through its template's markers.
      fields: { ...both.fields, truncation: "omit" },
      hosted_tools: false,
      native_tool_choice: false,
      ...responses,
    },
    anthropic: {
      schemas: both.schemas ?? "any",
      pdf_files: "inline",
      fields: fieldRules("send", ...SAMPLING_FIELDS),
      // These engines know only the plain part of Anthropic's API, and may ignore the rest.
      text_formats: [],
      hosted_tools: false,
      native_tool_choice: false,
      native_blocks: false,
      cache_marks: false,
      thinking: "budget",
    },
  };
}

/** vLLM and SGLang ignore these service tiers, and their Responses routes refuse any other. */
const OPENAI_TIERS = ["auto", "default", "flex", "scale", "priority"];

/**
 * The most that any Groq model accepts. If a model lacks one of these efforts, the refusal says so.
 */
const GROQ_OPTIONS: Partial<SharedQuirks> = {
  efforts: ["none", "low", "medium", "high"],
  service_tiers: ["auto", "on_demand", "flex", "performance"],
};

/** Claude ends a turn without a word on purpose, when its tools' results have left nothing to say. */
const CLAUDE = { accept_empty_reply: true };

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
    // SGLang's Rust server turns a null content into undefined, on which Qwen3's template fails.
    { reasoning_field: "reasoning_content", empty_text_with_calls: true },
    { hold_first_token: true },
  ),
  "llama.cpp": localEngine(
    { fields: { repetition_penalty: "repeat_penalty" }, schemas: "portable" },
    { reasoning_field: "reasoning_content", prefill: "trailing" },
    // llama.cpp's Responses route accepts a `text.format`, but ignores it.
    { text_formats: [] },
  ),
  // Ollama ignores options that it does not know, so they would seem to work and do nothing.
  ollama: localEngine(
    {
      fields: NO_ENGINE_OPTIONS,
      efforts: ["none", "low", "medium", "high", "max"],
      schemas: "portable",
    },
    { reasoning_field: "reasoning", prefill: "trailing" },
  ),
  lmstudio: localEngine(
    { fields: { repetition_penalty: "repeat_penalty" }, schemas: "typed" },
    { text_formats: ["json_schema"] },
  ),

  anthropic: { hosts: ANTHROPIC_HOST, anthropic: CLAUDE },
  bedrock: {
    hosts: BEDROCK_MANTLE_HOST,
    // Bedrock does not run Anthropic's web search.
    anthropic: { ...CLAUDE, api_key_header: "authorization", hosted_tools: false },
  },
  vertex: {
    serves: isVertex,
    anthropic: { ...CLAUDE, api_key_header: "authorization" },
    gemini: {},
  },
  openrouter: {
    hosts: /(^|\.)openrouter\.ai$/,
    chat: {
      fields: fieldRules("send", "user", "prompt_cache_key"),
      pdf_files: "send",
      reasoning_field: "reasoning",
      prefill: "trailing",
    },
  },
  deepseek: {
    hosts: /^api\.deepseek\.com$/,
    // In thinking mode DeepSeek refuses a forced call, which is then sent again unforced.
    chat: {
      text_formats: ["json_object"],
      no_reasoning: "thinking_disabled",
      reasoning_replay: "all",
      missing_reasoning: "",
      // DeepSeek refuses this beside tools, and outside its beta API. The model is then asked.
      prefill: "prefix",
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
      prefill: "ask",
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
      pdf_files: "send",
      reasoning_field: "parts",
      assistant_after_tool: true,
      user_after_assistant: true,
      prefill: "prefix",
      prefill_echo: true,
    },
  },
  kimi: {
    hosts: /^api\.(moonshot\.(ai|cn)|kimi\.(com|ai))$/,
    chat: {
      fields: {
        max_tokens: "max_completion_tokens",
        prompt_cache_key: "send",
      },
      // Which form Kimi accepts depends on the model, and on whether thinking is on.
      forced_calls: ["named", "required"],
      no_reasoning: "thinking_disabled",
      call_ids: "numbered",
      reasoning_replay: "all",
      missing_reasoning: " ",
      prefill: "partial",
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
      prefill: "trailing",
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
    chat: { fields: fieldRules("omit", "verbosity"), prefill: "ask" },
    // Codex's web search tool has `external_web_access`. xAI refuses that field, and would search
    // the live web if it were removed, so the whole tool is left out.
    responses: { native_tool_choice: false, omit_tools_with: ["external_web_access"] },
  },
} satisfies Record<string, Vendor>;

const BY_NAME = new Map<string, Vendor>(Object.entries(VENDORS));

export const PROFILE_NAMES = [...BY_NAME.keys()];

/** Picks a URL's profile. One without quirks for `chat` is picked only for its own protocols. */
export function profileNameFor(url: URL, protocol: Protocol): string {
  const fits = (vendor: Vendor) =>
    (vendor.chat ?? vendor[protocol]) && (vendor.hosts?.test(url.hostname) ?? vendor.serves?.(url));
  return [...BY_NAME].find(([, vendor]) => fits(vendor))?.[0] ?? "default";
}

export function resolveProfile(name: string, protocol: Protocol, overrides: Quirks): Profile {
  const layers = [PROTOCOLS[protocol].profile, BY_NAME.get(name)?.[protocol], overrides];
  return layers.reduce<Profile>((profile, quirks) => withQuirks(profile, quirks), DEFAULT_PROFILE);
}
