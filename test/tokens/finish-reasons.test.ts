import { expect, it } from "vitest";
import { startWithTokens } from "../support/tokens/token-engine.ts";

it.each(["vllm-completions", "sglang-generate", "sglang-grpc"])(
  "on %s, a reply that the engine ended for repetition is incomplete",
  async (protocol) => {
    const script = { says: "<|channel|>final<|message|>la la la", finish: "repetition" };
    const { callsign } = await startWithTokens([script], { protocol });
    const response = await callsign.create({ input: "Sing" });
    expect(response.incomplete_details).toEqual({ reason: "repetition" });
  },
);
