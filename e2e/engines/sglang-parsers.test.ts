import { describeWith } from "../support/programs.ts";
import { describeEngineParsers } from "./support/engine-parsers.ts";

describeWith(["sglang"], "SGLang's own parsers", (paths) => {
  describeEngineParsers({
    engine: "sglang",
    python: paths.sglang,
    reasoningParsers: {
      gemma4: "gemma4",
      kimi_k2: "kimi",
      mistral: "mistral",
      cohere: "cohere_command4",
    },
    exceptions: [
      {
        reason: "It strips a string's own quotes, though the template adds none",
        families: ["glm45", "glm47"],
        titles: ["a string in quotes"],
      },
      {
        reason: "It parses a string as a value and prints that, so that 1.50 becomes 1.5",
        families: ["glm45"],
        titles: ["strings that look like other values"],
      },
      {
        reason: "It reads the word null as no value, though the schema allows only a string",
        families: ["glm45", "minimax_m2", "qwen3_coder"],
        titles: ["strings that look like null"],
      },
      {
        reason: "It strips line breaks from a string, though the template adds none",
        families: ["minimax_m2", "step3"],
        titles: ["line breaks around a string"],
      },
      {
        reason: "It trims a string, and drops one that holds a <",
        families: ["step3"],
        titles: ["spaces around a string", "code in a string", "angle brackets and entities"],
      },
      {
        reason: "It drops a call with a negative number, and may take exponential time over a list",
        families: ["pythonic"],
        titles: [
          "values of every type",
          "numbers",
          "numbers with exponents",
          "nested values",
          "many calls",
        ],
      },
      {
        reason: "It reads a list only after a space, and otherwise only a name followed by [ARGS]",
        families: ["mistral"],
        titles: ["a JSON list", "a call's id", "no tag before the arguments"],
      },
      {
        reason: "It needs quotes around names, which vLLM's parser does not",
        families: ["minimax_m2"],
        titles: ["names without quotes"],
      },
    ],
  });
});
