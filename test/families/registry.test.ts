import { describe, expect, it } from "vitest";
import { textOfPieces } from "../../src/formats/encoding/vocabulary.ts";
import { detectFamily, FAMILIES, familyNamed } from "../../src/formats/families/registry.ts";
import { pairsOf, read } from "./read.ts";
import { TOOLS, WRITERS } from "./samples.ts";

describe("a model", () => {
  it.each([
    ["zai-org/GLM-4.5-Air", "glm45"],
    ["zai-org/GLM-4.7-Flash", "glm47"],
    ["deepseek-ai/DeepSeek-V3-0324", "deepseek_v3"],
    ["deepseek-ai/DeepSeek-R1-0528-Qwen3-8B", "deepseek_v3"],
    ["deepseek-ai/DeepSeek-V3.1-Terminus", "deepseek_v31"],
    ["deepseek-ai/DeepSeek-V3.2-Exp", "deepseek_v31"],
    ["deepseek-ai/DeepSeek-V3.2", "deepseek_v32"],
    ["deepseek-ai/DeepSeek-V4-Flash", "deepseek_v4"],
    ["moonshotai/Kimi-K2.5", "kimi_k2"],
    ["MiniMaxAI/MiniMax-M2.1", "minimax_m2"],
    ["google/gemma-4-31B-it", "gemma4"],
    ["google/gemma-3-4b-it", undefined],
    ["meta-llama/Llama-4-Scout-17B-16E-Instruct", "pythonic"],
    ["LiquidAI/LFM2.5-1.2B-Instruct", "lfm2"],
    ["nvidia/Llama-49B", undefined],
    ["stepfun-ai/step3", "step3"],
    ["/checkpoints/step-3000", undefined],
    ["Qwen3-8B-sft-step300", "hermes"],
    ["stepfun-ai/Step-3.5-Flash", "qwen3_coder"],
    ["CohereLabs/c4ai-command-a-03-2025", "cohere"],
    ["ibm-granite/granite-3.3-8b-instruct", "granite"],
    ["ibm-granite/granite-4.0-h-small", "granite4"],
    ["ibm-granite/granite-20b-functioncalling", "granite-20b-fc"],
    ["ByteDance-Seed/Seed-OSS-36B-Instruct", "seed_oss"],
  ])("named %s is of the family %s", (name, family) => {
    expect(detectFamily([name], "")?.name).toBe(family);
  });
});

describe("the tool_parser setting", () => {
  it.each([
    ["glm", "glm45"],
    ["qwen", "hermes"],
    ["hermes", "hermes"],
    ["qwen3_xml", "qwen3_coder"],
    ["deepseekv31", "deepseek_v31"],
    ["minimax-m2", "minimax_m2"],
    ["llama4_pythonic", "pythonic"],
    ["cohere_command3", "cohere"],
  ])("takes %s for %s", (alias, family) => {
    expect(familyNamed(alias).name).toBe(family);
  });
});

describe.each(FAMILIES)("$name", (family) => {
  it("is read alike under each of its engines' parser names", () => {
    for (const name of Object.values(family.engineParsers)) {
      expect(familyNamed(name).calls).toBe(family.calls);
    }
  });

  it("reads the call that its constraint forces", () => {
    const tags = { piece: (text) => text, isInTemplate: () => true };
    const span = family.constraint.call("look", TOOLS[0].parameters, tags);
    const [begin, end] = [span.begin, span.end].map(textOfPieces);
    const calls = [["look", { q: "pears" }]];

    // Where no schema governs the body, the model goes on as it would without the constraint.
    const free = WRITERS[family.name](calls);
    const start = free.startsWith(begin) ? begin : begin.trimEnd();
    const body = span.schema ? '{"q": "pears"}' : free.slice(start.length, -end.length);
    expect(pairsOf(read(family.name, [begin + body + end]).calls)).toEqual(calls);
  });
});
