import type { Usage } from "./response.ts";

interface TokenCounts {
  input?: number;
  output?: number;
  total?: number;
  cached?: number;
  cacheWrites?: number;
  reasoning?: number;
}

export function toUsage(counts: TokenCounts): Usage {
  const { input = 0, total = 0, cached = 0, cacheWrites = 0, reasoning = 0 } = counts;
  // xAI and Gemini leave reasoning out of the completion's count, but not out of the total.
  const output = Math.max(counts.output ?? 0, total - input);

  return {
    input_tokens: input,
    input_tokens_details: { cached_tokens: cached, cache_write_tokens: cacheWrites },
    output_tokens: output,
    output_tokens_details: { reasoning_tokens: reasoning },
    total_tokens: input + output,
  };
}
