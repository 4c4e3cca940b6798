// How providers word the errors that Callsign acts on. The status is always looked at first, and
// test/upstream/wordings.test.ts holds a whole message for each provider that is named here.

/** The pattern of each provider's message for one kind of error. */
type ProviderPatterns = Record<string, RegExp>;

export function matchesAny(patterns: ProviderPatterns, text: string): boolean {
  return Object.values(patterns).some((pattern) => pattern.test(text));
}

/** The context does not fit the model's window. */
export const OVERFLOW: ProviderPatterns = {
  openai: /context_length_exceeded|maximum context length|exceeds the context window/i,
  vllm: /maximum model length|exceeds the max_model_len|max_tokens must be at least 1, got (0|-)/i,
  sglang: /is longer than the model's context length|exceeds the maximum allowed length/i,
  llamacpp: /exceed_context_size|context size has been exceeded/i,
  ollama: /exceed(s|ed) (the |max )?context length/i,
  lmstudio: /context the overflows|context length of only|greater than the context length/i,
  anthropic: /(prompt|input)( is| was)? too long|exceed context limit/i,
  gemini: /input token count.{0,40}(exceeds|but model only supports)/i,
  xai: /maximum prompt length/i,
  groq: /reduce the length of the messages/i,
  kimi: /exceeded model token limit/i,
  copilot: /prompt token count of \d+ exceeds the limit/i,
  alibaba: /range of input length should be/i,
  openrouter: /exceeds the maximum allowed input length|input length.{0,40}exceeds/i,
  tgi: /`inputs` (tokens \+ `max_new_tokens` must be|must have less than)/i,
  minimax: /context[ _](length|size|window|limit).{0,60}exceed/i,
  together:
    /(exceed|longer than|greater than|larger than).{0,60}context[ _](length|size|window|limit)/i,
};

/** The upstream refuses encrypted reasoning or a signature that was sent back to it. */
export const REJECTED_STATE: ProviderPatterns = {
  openai: /encrypted.content|of type 'reasoning'|'reasoning' item/i,
  gemini: /thought.signature/i,
  anthropic:
    /invalid .?(signature|data.? in .?redacted_thinking)|thinking.? blocks .{0,60}cannot be modified/i,
};

/** The model cannot take an image or a file. */
export const REJECTED_MEDIA: ProviderPatterns = {
  openai:
    /\bimage.{0,60}only supported|(invalid|unsupported).{0,40}(image|file_data)|\b(error|timeout) while downloading/i,
  vllm: /is not a multi-?modal model|at most \d+ image|unsupported chat content part type|unsupported multimodal content|input_file parts are not supported|unknown part type/i,
  sglang:
    /only supports text input|(error|fail|unable|timeout|cannot).{0,30}(load|fetch|decod|process|identif|download).{0,30}\bimage/i,
  llamacpp:
    /\b(image|multi-?modal|vision).{0,60}not (yet )?supported|unsupported content.{0,10}type|'input_file' is not supported/i,
  ollama:
    /invalid message format|missing data required for image|file inputs are not currently supported/i,
  lmstudio: /(not|n't) (support|accept)\b.{0,30}\b(image|multi-?modal|vision)/i,
  deepseek: /unknown variant.{0,40}(image|file)/i,
  openrouter: /no endpoints found.{0,40}(image|file)/i,
  groq: /too many images/i,
  anthropic:
    /could not process (image|pdf)|\.(image|document|pdf)\.source|image (dimensions )?exceeds?|unable to download the file/i,
  siliconflow: /\bnot an? .{0,30}\b(image|multi-?modal|vision)/i,
  gemini:
    /\b(image|multi-?modal|vision).{0,60}\b(invalid|not valid)|unsupported mime type|mimeType parameter with value|cannot fetch content from|document has no pages/i,
};

/** The engine cannot read the schema of a tool or a format. */
export const REJECTED_SCHEMA: ProviderPatterns = {
  openai:
    /invalid schema for (function|response_format)|invalid_function_parameters|invalid_json_schema/i,
  vllm: /invalid [\w ]{0,30}(grammar|structural.tag) specification|grammar error|invalid structured outputs|not supported by xgrammar/i,
  sglang: /has invalid 'parameters' schema|failed to compile \w+ grammar/i,
  llamacpp:
    /json schema conversion failed|automatic parser generation failed: (\[json|at least one of)|failed to parse grammar/i,
  ollama: /invalid json schema in format|go struct field \S*function\.?parameters/i,
  lmstudio: /"function",\s*"parameters"|\btools\.\d+( |$)/i,
  gemini:
    /function_declarations\[\d+\]\.parameters|response_(json_)?schema|too many states for serving|ref loops are only supported|reference to undefined schema/i,
  anthropic:
    /\btools\.\d+\.(custom[.:]|input_schema)|too many (strict tools|optional parameters)|compiled grammar is too large|schema is too complex/i,
  kimi: /not a valid moonshot flavored json schema/i,
};

/** Refusals of the request that come with status 500, and that every other worker would repeat. */
export const REFUSED_WITH_500: ProviderPatterns = {
  // SGLang's Responses stream reports every failure as a server_error.
  sglang: /failed to compile \w+ grammar/i,
  llamacpp: /jinja exception|raise_exception|json schema conversion failed/i,
  ollama: /invalid json schema in format/i,
};

/** The worker is healthy, and has no room for one more request. */
export const QUEUE_FULL: ProviderPatterns = {
  sglang: /request queue is full|aborted by a higher priority request|waiting timeout reached/i,
};
