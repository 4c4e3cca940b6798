import * as z from "zod";
import { lenient } from "../../../base/zod-schemas.ts";
import { toStructuralTag } from "../../../formats/constraints/structural-tag.ts";
import { WorkerClient } from "../../http/worker-client.ts";
import type { Generation, GenerationEnd, OpenEngine } from "../engine.ts";
import { readFinish } from "../engine.ts";
import { count, jsonOf, listServedModels, streamTokens, tokenIds } from "./http-engine.ts";

const text = lenient(z.string());

const event = z.object({
  // Only the new ids are checked, because an event may repeat all the others.
  output_ids: z.custom<unknown[]>(Array.isArray),
  meta_info: z.object({
    completion_tokens: z.int().min(0),
    cached_tokens: count,
    finish_reason: z.looseObject({ type: z.string() }).nullish(),
  }),
});

const modelInfo = z.object({ model_path: text, tokenizer_path: text, model_type: text }).catch({});

/** SGLang's `POST /generate`, whether its events are cumulative or incremental. */
export const openEngine: OpenEngine = (upstream, url, limits) => {
  const client = new WorkerClient(upstream, url, limits);
  const { errors } = client;

  return {
    http: client,
    notation: "json",
    constrainsText: true,
    checkHealth: () => client.checkHealth(),
    close: () => client.close(),

    async describe() {
      const models = await listServedModels(client, "v1/models");
      const { model_path, tokenizer_path, model_type } = modelInfo.parse(
        (await client.get("model_info", { isOptional: true })) ??
          (await client.get("get_model_info", { isOptional: true })),
      );
      return models.map(({ name, window }) => ({
        name,
        path: model_path,
        tokenizerPath: tokenizer_path,
        architecture: model_type,
        window,
      }));
    },

    generate(generation, sink) {
      let seen = 0;

      function read({ output_ids, meta_info }: z.output<typeof event>): GenerationEnd | undefined {
        const { completion_tokens, cached_tokens, finish_reason } = meta_info;
        if (finish_reason?.type === "abort") throw errors.fromFrame(finish_reason);

        // Counting from the end also passes over the prompt ids that some versions put first.
        const fresh = completion_tokens - seen;
        if (fresh > output_ids.length) throw errors.failure("left tokens out of its stream.");
        if (fresh > 0) {
          const ids = tokenIds.safeParse(output_ids.slice(-fresh));
          if (!ids.success) throw errors.malformed(ids.error);
          seen = completion_tokens;
          sink.tokens(ids.data);
        }

        if (!finish_reason) return undefined;
        return { ...readFinish(finish_reason.type, errors), cachedTokens: cached_tokens };
      }

      const request = { path: "generate", body: bodyOf(generation) };
      return streamTokens(client, request, sink, { schema: event, read, isCumulative: true });
    },
  };
};

function bodyOf(generation: Generation) {
  const { prompt, maxTokens, isRestOfWindow, stopIds, sampling, constraint } = generation;
  const { seed, ...options } = sampling;
  return {
    input_ids: jsonOf(prompt),
    stream: true,
    sampling_params: {
      ...options,
      sampling_seed: seed,
      // SGLang's default is 128. Null lets SGLang work out the room, which is less than the rest of
      // the window when EAGLE reserves slots or the KV cache is small.
      max_new_tokens: isRestOfWindow ? null : (maxTokens ?? null),
      stop_token_ids: stopIds,
      skip_special_tokens: false,
      structural_tag: constraint && toStructuralTag(constraint),
    },
  };
}
