import { describeWith } from "../support/programs.ts";
import { describeEngineParsers } from "./support/engine-parsers.ts";

describeWith(["vllm"], "vLLM's own parsers", (paths) => {
  describeEngineParsers({
    engine: "vllm",
    python: paths.vllm,
    reasoningParsers: { gemma4: "gemma4", seed_oss: "seed_oss" },
    // It needs the package cohere_melody, which vLLM does not install.
    unavailable: ["cohere"],
    exceptions: [
      {
        reason: "A number, a boolean or null becomes a string where the schema gives it no type",
        families: ["gemma4"],
        titles: ["values of every type", "nested values", "null inside a value", "many calls"],
      },
      {
        reason: "It trims strings, so an edit loses its indentation or its last line break",
        families: ["step3"],
        titles: ["spaces around a string", "line breaks around a string"],
      },
      {
        reason: "It drops arguments that are written as JSON, which SGLang's parsers read",
        families: ["deepseek_v32", "lfm2"],
        titles: ["JSON"],
      },
      {
        reason:
          "It takes the id for a part of the name, and a list only if there is no [ARGS] token",
        families: ["mistral"],
        titles: ["a call's id", "a JSON list"],
      },
    ],
  });
});
