import * as z from "zod";
import { lenient } from "../../../base/zod-schemas.ts";
import { toStructuralTag } from "../../../formats/constraints/structural-tag.ts";
import { WorkerClient } from "../../http/worker-client.ts";
import type { Generation, GenerationEnd, OpenEngine } from "../engine.ts";
import { readFinish } from "../engine.ts";
import { count, jsonOf, listServedModels, streamTokens, tokenIds } from "./http-engine.ts";

/**
 * The output limit when the window is unknown. With no limit, or null, vLLM stops after 16 tokens.
 */
const FALLBACK_MAX_TOKENS = 8192;

const chunk = z.object({
  choices: z.array(
    z.object({
      text: lenient(z.string()),
      token_ids: tokenIds.nullish(),
      finish_reason: z.string().nullish(),
    }),
  ),
  usage: lenient(
    z.object({
      completion_tokens: count,
      prompt_tokens_details: lenient(z.object({ cached_tokens: count })),
    }),
  ),
});

/** vLLM's `POST /v1/completions`, with ids in place of text. */
export const openEngine: OpenEngine = (upstream, url, limits) => {
  const client = new WorkerClient(upstream, url, limits);
  const { errors } = client;

  return {
    http: client,
    notation: "json",
    constrainsText: true,
    describe: () => listServedModels(client, "models"),
    checkHealth: () => client.checkHealth(),
    close: () => client.close(),

    generate(generation, sink) {
      let reason: string | undefined;

      function read({
        choices: [choice],
        usage,
      }: z.output<typeof chunk>): GenerationEnd | undefined {
        if (choice?.text && !choice.token_ids) {
          throw errors.failure("sent no token ids. It needs a vLLM with 'return_token_ids'.");
        }
        if (choice?.token_ids?.length) sink.tokens(choice.token_ids);

        reason ??= choice?.finish_reason ?? undefined;
        if (reason === undefined) return undefined;
        return {
          ...readFinish(reason, errors),
          outputTokens: usage?.completion_tokens,
          cachedTokens: usage?.prompt_tokens_details?.cached_tokens,
        };
      }

      const request = { path: "completions", body: bodyOf(generation) };
      return streamTokens(client, request, sink, { schema: chunk, read });
    },
  };
};

function bodyOf({ model, prompt, maxTokens, stopIds, sampling, constraint }: Generation) {
  return {
    model,
    prompt: jsonOf(prompt),
    stream: true,
    stream_options: { include_usage: true },
    return_token_ids: true,
    ...sampling,
    max_tokens: maxTokens ?? FALLBACK_MAX_TOKENS,
    stop_token_ids: stopIds,
    skip_special_tokens: false,
    structured_outputs: constraint && { structural_tag: toStructuralTag(constraint) },
  };
}
