import { expect, it } from "vitest";
import { describeWith } from "../support/programs.ts";
import { describeCutSweeps } from "./support/cut-sweeps.ts";
import { describeMessageOptions } from "./support/messages.ts";
import { writeQwenFolder } from "./support/qwen-folder.ts";
import { describeRefusals } from "./support/refusals.ts";
import { HERMES } from "./support/syntaxes.ts";
import { connect } from "./support/target.ts";
import { itCountsTokens } from "./support/token-count.ts";
import { describeTurns } from "./support/turns.ts";
import { useVllm } from "./vllm/server.ts";

describeWith(["vllm", "clients"], "vLLM's gRPC server", ({ vllm: python }) => {
  const vllm = useVllm(python, {
    writeFolder: writeQwenFolder,
    flags: ["--grpc"],
    // The servicer's warm-up requests would mingle with those of the tests.
    env: { SMG_VLLM_SERVICER_WARMUP: "off" },
  });
  const target = (settings?) => vllm("sglang-grpc", settings);

  it("sends its tokenizer, and takes every sampling option", async () => {
    const { callsign, model, script, ask } = await connect(target({ tokenizer: undefined }));
    script.say(HERMES.answer("Hello."));
    const options = { temperature: 0.5, top_p: 0.9, top_k: 40, min_p: 0.1, seed: -7 };

    expect((await ask({ input: "Hi", ...options })).status).toBe("completed");
    expect((await callsign.get("/v1/models")).data).toMatchObject([{ id: model }]);
    expect((await callsign.request("GET", "/readiness")).status).toBe(200);
  });

  describeTurns("turns", HERMES, target);
  describeRefusals("hard requests", HERMES, target);
  describeCutSweeps("cuts", HERMES, target);
  describeMessageOptions({ protocol: "sglang-grpc" }, HERMES, target);
  itCountsTokens("by gRPC", HERMES, target);
});
