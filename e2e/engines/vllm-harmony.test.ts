import { describeWith } from "../support/programs.ts";
import { TIKTOKEN_FOLDER, writeGptOssFolder } from "./support/gpt-oss-folder.ts";
import { HARMONY } from "./support/syntaxes.ts";
import { describeProtocols } from "./vllm/protocols.ts";
import { useVllm } from "./vllm/server.ts";

describeWith(["vllm"], "vLLM with gpt-oss", (paths) => {
  const target = useVllm(paths.vllm, {
    writeFolder: writeGptOssFolder,
    flags: ["--tool-call-parser", "openai"],
    env: { TIKTOKEN_ENCODINGS_BASE: TIKTOKEN_FOLDER },
  });

  describeProtocols(HARMONY, target);
});
