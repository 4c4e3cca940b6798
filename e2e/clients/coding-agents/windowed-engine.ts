import { startEngine, status, toSse } from "../../../test/support/engine.ts";

/** The window that the manual's set-up for Claude Code states. */
export const WINDOW = 131_072;

/** The size of a prompt, at four bytes a token. */
export const tokensIn = ({ messages, tools }) =>
  Math.ceil(JSON.stringify([tools, messages]).length / 4);

/**
 * Starts a Chat Completions engine that gives these replies in order, and reports each prompt's
 * size. It refuses a prompt that does not fit its window, in vLLM's words.
 */
export async function startWindowedEngine(replies, window = WINDOW) {
  const remaining = [...replies];

  const engine = await startEngine((response, body) => {
    const prompt = tokensIn(body);
    if (prompt > window) return refusal(window)(response);

    const frames = remaining.shift();
    if (!frames) return status(400, { error: { message: "The script has ended." } })(response);
    response.end(toSse(frames.map((frame) => withPromptTokens(frame, prompt))));
  });
  engine.list({ id: "my-model", max_model_len: window });
  return engine;
}

/** vLLM stops counting at the first token too many, so it does not say how far over a prompt is. */
function refusal(window) {
  const message =
    `This model's maximum context length is ${window} tokens. However, your prompt contains at ` +
    `least ${window + 1} input tokens, which exceeds this limit even without any output tokens. ` +
    "Please reduce the length of the input prompt.";
  return status(400, {
    error: { message, type: "BadRequestError", param: "input_tokens", code: 400 },
  });
}

function withPromptTokens(frame, prompt_tokens) {
  if (!frame.usage) return frame;
  const { completion_tokens } = frame.usage;
  const total_tokens = prompt_tokens + completion_tokens;
  return { ...frame, usage: { prompt_tokens, completion_tokens, total_tokens } };
}
