import { once } from "node:events";
import { startEngine, status, toSse } from "../engine.ts";
import { CACHED_TOKENS } from "./scripts.ts";

/** What each engine answers to a GET, what it takes from a request, and the frames that it sends. */
const DIALECTS = {
  "sglang-generate": {
    path: "/generate",
    pages: ({ name, path, architecture, window }) => ({
      "/v1/models": { data: [{ id: name, root: name, max_model_len: window + 1 }] },
      "/model_info": { model_path: path ?? name, model_type: architecture },
    }),
    read: ({ input_ids, sampling_params: options }) => ({
      prompt: input_ids,
      options,
      maxTokens: options.max_new_tokens,
      constraint: options.structural_tag,
    }),
    tokens: ({ fresh, ids, count }, { incremental }) => [
      {
        output_ids: incremental ? fresh : ids.slice(0, count),
        meta_info: { completion_tokens: count, finish_reason: null },
      },
    ],
    finish: (type, ids, { incremental }) => [
      {
        output_ids: incremental ? [] : ids,
        meta_info: {
          completion_tokens: ids.length,
          cached_tokens: CACHED_TOKENS,
          finish_reason: type === "abort" ? { type, message: "Aborted" } : { type },
        },
      },
      "[DONE]",
    ],
  },

  "vllm-completions": {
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
    tokens: ({ fresh, text }) => [
      { choices: [{ text, token_ids: fresh, finish_reason: null }], usage: null },
    ],
    finish: (finish_reason, ids) => [
      { choices: [{ text: "", token_ids: [], finish_reason }], usage: null },
      {
        choices: [],
        usage: {
          completion_tokens: ids.length,
          prompt_tokens_details: { cached_tokens: CACHED_TOKENS },
        },
      },
      "[DONE]",
    ],
  },

  "llamacpp-completion": {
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
    tokens({ fresh, text, isInsideCharacter, count }, _, held) {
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
            stop_type: reason === "length" ? "limit" : "eos",
            tokens_predicted: ids.length,
            timings: { cache_n: CACHED_TOKENS },
          },
    ],
  },
};

export async function startHttpEngine(protocol, model, generate) {
  const dialect = DIALECTS[protocol];

  function answerGet(response) {
    const { url } = response.req;
    const pages = model.isDiscreet ? {} : dialect.pages(model);
    if (url === "/health" && model.isHealthy) response.end();
    else if (url === "/health") status(503, { error: { message: "Loading" } })(response);
    else status(pages[url] ? 200 : 404, pages[url] ?? { detail: "Not Found" })(response);
  }

  const engine = await startEngine(async (response, body) => {
    if (!body) return answerGet(response);
    if (response.req.url !== dialect.path) return status(404, { detail: "Not Found" })(response);

    const generation = { ...dialect.read(body), body, headers: response.req.headers };
    const closed = once(response, "close").then(() => {
      generation.isAborted = !response.writableEnded;
    });
    const held = [];
    const end = (frames) => response.end(toSse(frames));

    await generate(generation, {
      async tokens(chunk) {
        if (response.write(toSse(dialect.tokens(chunk, model, held)))) return;
        await Promise.race([once(response, "drain"), closed]);
      },
      finish: (reason, ids) => end(dialect.finish(reason, ids, model)),
      fail: (message) => end([{ error: { message } }]),
      hangUp: () => end([]),
      // SGLang has answered 200 by the time that it looks at a streamed request.
      refuse: (message) =>
        protocol === "sglang-generate"
          ? end([{ error: { message, code: 400 } }, "[DONE]"])
          : status(400, { error: { message } })(response),
    });
  });
  return { url: engine.url };
}
