import * as z from "zod";
import { lenient } from "../base/zod-schemas.ts";

const number = lenient(z.number());

const defaultsSchema = z
  .object({
    temperature: number,
    top_p: number,
    top_k: number,
    min_p: number,
    frequency_penalty: number,
    presence_penalty: number,
    repetition_penalty: number,
    seed: number,
  })
  .catch({});

export type SamplingDefaults = z.output<typeof defaultsSchema>;

/**
 * The sampling options of one generation. All but the seed are always sent, because engines have
 * differing defaults, and gRPC reads a missing number as zero.
 */
export type Sampling = Required<Omit<SamplingDefaults, "seed">> & { seed?: number };

/** Picks the sampling options out of a request, a `generation_config.json` or the like. */
export function parseSampling(source: unknown): SamplingDefaults {
  return defaultsSchema.parse(source);
}

/**
 * Takes each option from the first source that has it. The fallbacks are neutral: they leave the
 * model's probabilities unchanged.
 */
export function resolveSampling(...sources: (SamplingDefaults | undefined)[]): Sampling {
  const pick = (option: keyof Sampling) =>
    sources.find((source) => source?.[option] !== undefined)?.[option];

  return {
    temperature: pick("temperature") ?? 1,
    // Engines refuse a top_p of 0, which OpenAI takes to mean the likeliest token alone.
    top_p: Math.max(pick("top_p") ?? 1, 1e-6),
    top_k: pick("top_k") || -1,
    min_p: pick("min_p") ?? 0,
    frequency_penalty: pick("frequency_penalty") ?? 0,
    presence_penalty: pick("presence_penalty") ?? 0,
    repetition_penalty: pick("repetition_penalty") ?? 1,
    seed: pick("seed"),
  };
}
