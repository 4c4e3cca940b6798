/** How engines state the context window in an overflow's message. */
const WINDOW = [
  /maximum context length (?:is|of) (\d+)/i, // OpenAI, vLLM and SGLang
  /\d+ \+ \d+ > (\d+)/, // Anthropic, when the output limit is to blame
  /tokens > (\d+) maximum/i, // Anthropic
  /must be <= (\d+)/i, // TGI
  /context (?:length|size) \((\d+) tokens\)/i, // SGLang and llama.cpp
  /maximum allowed length \((\d+) tokens\)/i, // SGLang
  /maximum model length of (\d+)/i, // vLLM
  /tokens allowed \((\d+)\)/i, // Gemini
];

/** How they state the exact length of the prompt alone. */
const PROMPT = [
  /(\d+) (?:tokens )?(?:in|from) (?:the|your) (?:input )?(?:messages|prompt)/i, // OpenAI and SGLang
  /resulted in (\d+) tokens/i, // OpenAI
  /(?:has|contains) (\d+) input tokens/i, // vLLM
  /prompt \(length (\d+)\)/i, // vLLM
  /(\d+) (?:\+ \d+|tokens) >/, // Anthropic
  /given: (\d+)/i, // TGI
  /(?:input|input length|request) \((\d+) tokens\)/i, // SGLang and llama.cpp
  /token count \((\d+)\)/i, // Gemini
];

/** vLLM stops counting once a prompt is too long, and then states only a lower bound. */
const PROMPT_AT_LEAST = [/contains at least (\d+) input tokens/i];

/** Returns the window and the prompt's exact length. Each is NaN if the message does not state it. */
export function readStatedCounts(message: string) {
  return { window: firstNumber(WINDOW, message), prompt: firstNumber(PROMPT, message) };
}

/** Returns the numbers of tokens in an overflow's message, if it says that the prompt is too long. */
export function readOverflowCounts(message: string) {
  const { window, prompt: exact } = readStatedCounts(message);
  const prompt = exact || firstNumber(PROMPT_AT_LEAST, message);
  return prompt > window ? { prompt, window } : undefined;
}

function firstNumber(patterns: RegExp[], message: string): number {
  return Number(patterns.map((pattern) => pattern.exec(message)?.[1]).find(Boolean));
}
