import type { ModelFamily } from "./family.ts";
import { functionElements } from "./qwen3-coder.ts";

/** Seed-OSS: the calls of Qwen3-Coder, inside `<seed:tool_call>`. */
export const seedOss: ModelFamily = {
  name: "seed_oss",
  engineParsers: { vllm: "seed_oss" },
  templatePattern: /<seed:tool_call>/,
  modelPattern: /seed[-_ ]?oss/i,
  ...functionElements({ opener: "<seed:tool_call>", closer: "</seed:tool_call>" }),
  reasoning: { opener: "<seed:think>", closer: "</seed:think>" },
  endOfTurn: ["<seed:eos>"],
};
