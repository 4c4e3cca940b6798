import { CACHED_TOKENS } from "./scripts.ts";

// Each dialect has what its engine answers to a GET, what it takes from a request, the message
// with which it refuses one that is too long, and the frames that it sends.

function sglangFrame({ prompt }, output_ids, count, finish_reason) {
  const counts = { prompt_tokens: prompt.length, completion_tokens: count };
  return { output_ids, meta_info: { finish_reason, ...counts, cached_tokens: CACHED_TOKENS } };
}

/** As SGLang 1.0.1. `reserved` is the number of slots that EAGLE keeps for its drafts. */
const SGLANG = {
  path: "/generate",
  pages: ({ name, path = name, tokenizerPath = path, architecture, window }) => ({
    "/v1/models": { data: [{ id: name, root: name, max_model_len: window }] },
    "/model_info": { model_path: path, tokenizer_path: tokenizerPath, model_type: architecture },
  }),
  read: ({ input_ids, sampling_params: options }) => ({
    prompt: input_ids,
    options,
    maxTokens: options.max_new_tokens,
    constraint: options.structural_tag,
  }),

  overflow({ prompt, maxTokens }, { window, reserved = 0 }) {
    const longest = window - 6 - reserved;
    if (prompt.length > longest) {
      return `Input length (${prompt.length} tokens) exceeds the maximum allowed length (${longest} tokens).`;
    }
    const input = prompt.length + reserved;
    if (input + maxTokens <= window) return undefined;
    return (
      "Requested token count exceeds the model's maximum context length. " +
      `This model's maximum context length is ${window} tokens on this server. ` +
      `You requested a total of ${input + maxTokens} tokens: ${input} tokens from the input ` +
      `messages and ${maxTokens} tokens for the completion.`
    );
  },
  // SGLang has answered 200 by the time that it looks at a streamed request.
  refusal: (message, code, generation) =>
    code === 400
      ? { frames: [{ error: { message, type: "invalid_request_error", code } }, "[DONE]"] }
      : {
          frames: [
            sglangFrame(generation, [], 0, { type: "abort", message, status_code: code }),
            "[DONE]",
          ],
        },

  tokens: ({ fresh, ids, count, finish }, { model, generation }) => [
    sglangFrame(
      generation,
      model.incremental ? fresh : ids.slice(0, count),
      count,
      finish ? { type: finish } : null,
    ),
  ],
  finish(type, ids, { model, generation, hasStatedFinish }) {
    if (hasStatedFinish) return ["[DONE]"];
    const reason = type === "abort" ? { type, message: "Aborted" } : { type };
    return [sglangFrame(generation, model.incremental ? [] : ids, ids.length, reason), "[DONE]"];
  },
};

/** As vLLM 0.36, started with `--enable-prompt-tokens-details`. */
const VLLM = {
  path: "/v1/completions",
  pages: ({ name, path, window }) => ({
    "/v1/models": { data: [{ id: name, root: path ?? name, max_model_len: window }] },
  }),
  read: (body) => ({
    prompt: body.prompt,
    options: body,
    maxTokens: body.max_tokens,
    constraint: body.structured_outputs?.structural_tag,
  }),

  // It lowers a limit that exceeds only the rest of the window.
  overflow({ prompt, maxTokens }, { window }) {
    if (maxTokens > window) {
      return `max_tokens=${maxTokens} cannot be greater than max_model_len=${window}.`;
    }
    if (prompt.length <= window) return undefined;
    return `This model's maximum context length is ${window} tokens. However, your prompt contains ${prompt.length} input tokens.`;
  },
  // A grammar is compiled only after the stream has begun.
  refusal(message, code, { constraint }) {
    const body = { error: { message, type: "BadRequestError", param: null, code } };
    return constraint ? { frames: [body, "[DONE]"] } : { body };
  },

  tokens({ fresh, text, count, finish = null }, { generation }) {
    const prompt_token_ids = count === fresh.length ? generation.prompt : null;
    return [{ choices: [{ text, token_ids: fresh, prompt_token_ids, finish_reason: finish }] }];
  },
  finish(finish_reason, ids, { generation: { prompt }, hasStatedFinish }) {
    const usage = {
      prompt_tokens: prompt.length,
      completion_tokens: ids.length,
      total_tokens: prompt.length + ids.length,
      prompt_tokens_details: { cached_tokens: CACHED_TOKENS },
    };
    const last = { choices: [{ text: "", token_ids: [], finish_reason }] };
    return [...(hasStatedFinish ? [] : [last]), { choices: [], usage }, "[DONE]"];
  },
};

const LLAMACPP_STOP_TYPES = { stop: "eos", length: "limit" };

const LLAMACPP = {
  path: "/completion",
  pages: ({ name, path, window }) => ({
    "/props": {
      model_alias: name,
      model_path: path ?? name,
      default_generation_settings: { n_ctx: window },
    },
  }),
  read: (body) => ({
    prompt: body.prompt,
    options: body,
    maxTokens: body.n_predict,
    constraint: body.grammar,
  }),

  overflow: ({ prompt }, { window }) =>
    prompt.length >= window
      ? `request (${prompt.length} tokens) exceeds the available context size (${window} tokens)`
      : undefined,
  refusal: (message, code) => ({ body: { error: { code, message } } }),

  tokens({ fresh, text, isInsideCharacter, count }, { held }) {
    held.push(text);
    if (isInsideCharacter) return [];
    const content = held.splice(0).join("");
    return [{ content, tokens: fresh, stop: false, tokens_predicted: count }];
  },
  finish: (reason, ids) => [
    reason === "abort"
      ? { error: { code: 500, message: "Aborted" } }
      : {
          content: "",
          tokens: [],
          stop: true,
          stop_type: LLAMACPP_STOP_TYPES[reason] ?? reason,
          tokens_predicted: ids.length,
          timings: { cache_n: CACHED_TOKENS },
        },
  ],
};

export const DIALECTS = {
  "sglang-generate": SGLANG,
  "vllm-completions": VLLM,
  "llamacpp-completion": LLAMACPP,
};
