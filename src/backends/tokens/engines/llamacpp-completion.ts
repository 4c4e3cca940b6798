import * as z from "zod";
import { lenient } from "../../../base/zod-schemas.ts";
import { toGbnf } from "../../../formats/constraints/gbnf.ts";
import { WorkerClient } from "../../http/worker-client.ts";
import type { Generation, GenerationEnd, OpenEngine } from "../engine.ts";
import { readFinish } from "../engine.ts";
import { count, jsonOf, streamTokens, tokenIds } from "./http-engine.ts";

const event = z.object({
  content: z.string(),
  tokens: tokenIds,
  tokens_predicted: z.int().min(0),
  stop: z.boolean(),
  stop_type: lenient(z.string()),
  timings: lenient(z.object({ cache_n: count })),
});

/**
 * Maps llama.cpp's `stop_type`, which names the end token, a stop string or the token limit, to a
 * finish reason.
 */
const FINISH_REASONS = new Map(Object.entries({ eos: "stop", word: "stop", limit: "length" }));

const properties = z.object({
  model_alias: lenient(z.string()),
  model_path: z.string(),
  default_generation_settings: lenient(z.object({ n_ctx: count })),
});

/** llama.cpp's `POST /completion`. */
export const openEngine: OpenEngine = (upstream, url, limits) => {
  const client = new WorkerClient(upstream, url, limits);

  return {
    http: client,
    notation: "json",
    constrainsText: false,
    checkHealth: () => client.checkHealth(),
    close: () => client.close(),

    async describe() {
      const props = properties.safeParse(await client.get("props", { isOptional: true })).data;
      if (!props) return [];
      const { model_alias, model_path: path, default_generation_settings: settings } = props;
      return [{ name: model_alias || path, path, window: settings?.n_ctx || undefined }];
    },

    generate(generation, sink) {
      let seen = 0;

      // A token that ends inside a character gets no event, and its id is lost. The next event's
      // content has the whole character, so text comes from there, and only markers from the ids.
      function read(frame: z.output<typeof event>): GenerationEnd | undefined {
        const { content, tokens, tokens_predicted: predicted } = frame;
        if (tokens.length > 1) sink.tokens(tokens);
        else if (content || tokens.length > 0) sink.text(content, predicted - seen, tokens[0]);
        seen = predicted;

        if (!frame.stop) return undefined;
        const { stop_type: type } = frame;
        if (!type || type === "none") throw client.errors.unfinished(type);
        return {
          ...readFinish(FINISH_REASONS.get(type) ?? type, client.errors),
          outputTokens: predicted,
          cachedTokens: frame.timings?.cache_n,
        };
      }

      const request = { path: "completion", body: bodyOf(generation) };
      return streamTokens(client, request, sink, { schema: event, read });
    },
  };
};

/**
 * llama.cpp takes no stop ids. It stops at those that the model file names, and Callsign stops it
 * at the others.
 */
function bodyOf({ model, prompt, maxTokens, sampling, constraint }: Generation) {
  const { repetition_penalty, top_k, ...options } = sampling;
  return {
    model,
    prompt: jsonOf(prompt),
    stream: true,
    return_tokens: true,
    ...options,
    top_k: Math.max(top_k, 0),
    repeat_penalty: repetition_penalty,
    n_predict: maxTokens ?? -1,
    grammar: constraint && toGbnf(constraint),
  };
}
