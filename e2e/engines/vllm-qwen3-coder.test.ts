import { describeWith } from "../support/programs.ts";
import { writeQwenFolder } from "./support/qwen-folder.ts";
import { QWEN3_CODER } from "./support/syntaxes.ts";
import { describeProtocols } from "./vllm/protocols.ts";
import { useVllm } from "./vllm/server.ts";

describeWith(["vllm", "clients"], "vLLM with the parser qwen3_coder", (paths) => {
  const target = useVllm(paths.vllm, {
    writeFolder: writeQwenFolder,
    flags: ["--tool-call-parser", "qwen3_coder"],
  });

  describeProtocols(QWEN3_CODER, (protocol) =>
    target(protocol, protocol === "vllm-completions" ? { tool_parser: "qwen3_coder" } : {}),
  );
});
