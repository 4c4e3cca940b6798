import { describeWith } from "../support/programs.ts";
import { writeQwenFolder } from "./support/qwen-folder.ts";
import { HERMES } from "./support/syntaxes.ts";
import { describeProtocols } from "./vllm/protocols.ts";
import { useVllm } from "./vllm/server.ts";

describeWith(["vllm", "clients"], "vLLM with the parsers hermes and qwen3", (paths) => {
  const target = useVllm(paths.vllm, {
    writeFolder: writeQwenFolder,
    flags: ["--tool-call-parser", "hermes", "--reasoning-parser", "qwen3"],
  });

  describeProtocols(HERMES, target);
});
