import * as z from "zod";
import { jsonObject, lenient } from "../../base/zod-schemas.ts";
import { logprob } from "../../protocol/content.ts";
import { toUsage } from "../../protocol/usage.ts";

// The model's output is parsed strictly, so that none is dropped unnoticed. Metadata is parsed
// leniently.

const text = z.string().nullish();
const count = lenient(z.int().nonnegative());

const target = z.object({
  name: text,
  arguments: z
    .union([z.string(), jsonObject.transform((object) => JSON.stringify(object))])
    .nullish(),
});

const callFragment = z.object({
  index: z.number().nullish(),
  id: z.union([z.string(), z.number().transform(String)]).nullish(),
  function: target.nullish(),
  /** Where Gemini puts a call's thought signature. */
  extra_content: lenient(jsonObject),
});

/** Mistral sends content as parts, with its reasoning among them. */
const contentPart = z.object({
  text,
  thinking: z.union([z.string(), z.array(z.object({ text }))]).nullish(),
  signature: lenient(z.string()),
});

const delta = z.object({
  content: z.union([z.string(), z.array(contentPart)]).nullish(),
  refusal: text,
  reasoning_content: lenient(z.string()),
  reasoning: lenient(z.string()),
  reasoning_details: lenient(z.array(jsonObject)),
  annotations: lenient(z.array(jsonObject)),
  tool_calls: z.array(callFragment).nullish(),
  /** The legacy form of a call, from before there were parallel calls. */
  function_call: target.nullish(),
  extra_content: lenient(jsonObject),
});

export const usageSchema = z
  .object({
    prompt_tokens: count,
    completion_tokens: count,
    total_tokens: count,
    prompt_cache_hit_tokens: count,
    cached_tokens: count,
    reasoning_tokens: count,
    prompt_tokens_details: lenient(z.object({ cached_tokens: count, cache_write_tokens: count })),
    completion_tokens_details: lenient(z.object({ reasoning_tokens: count })),
  })
  .transform((counts) =>
    toUsage({
      input: counts.prompt_tokens,
      output: counts.completion_tokens,
      total: counts.total_tokens,
      cached:
        counts.prompt_tokens_details?.cached_tokens ??
        counts.prompt_cache_hit_tokens ??
        counts.cached_tokens,
      cacheWrites: counts.prompt_tokens_details?.cache_write_tokens,
      reasoning: counts.completion_tokens_details?.reasoning_tokens ?? counts.reasoning_tokens,
    }),
  );

const choice = z.object({
  delta: delta.nullish(),
  message: delta.nullish(),
  /** Where the Completions API puts its text. */
  text: lenient(z.string()),
  finish_reason: text,
  /** OpenRouter passes on the provider's own finish reason here. */
  native_finish_reason: lenient(z.string()),
  /** vLLM and SGLang each name the stop string that ended the reply. A stop token is a number. */
  stop_reason: lenient(z.string()),
  matched_stop: lenient(z.string()),
  /** Kimi counts a stream's tokens here. */
  usage: lenient(usageSchema),
  logprobs: lenient(z.object({ content: z.array(logprob).nullish() }).nullable()),
  error: z.unknown().optional(),
});

/** A chunk of a stream, or a whole completion: they differ only in `delta` and `message`. */
export const chunkSchema = z.object({
  choices: z.array(choice).nullish(),
  usage: lenient(usageSchema.nullable()),
  x_groq: lenient(z.object({ usage: usageSchema })),
  service_tier: lenient(z.string().nullable()),
});

export type Chunk = z.output<typeof chunkSchema>;
export type ChunkChoice = z.output<typeof choice>;
export type Delta = z.output<typeof delta>;
export type CallFragment = z.output<typeof callFragment>;
