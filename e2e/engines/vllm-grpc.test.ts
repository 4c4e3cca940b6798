import { expect, it } from "vitest";
import { describeWith } from "../support/programs.ts";
import { describeCutSweeps } from "./support/cut-sweeps.ts";
import { describeRefusals } from "./support/refusals.ts";
import { HERMES } from "./support/syntaxes.ts";
import { connect } from "./support/target.ts";
import { itCountsTokens } from "./support/token-count.ts";
import { describeTurns } from "./support/turns.ts";
import { useVllmGrpc } from "./vllm-grpc/server.ts";

describeWith(["vllm", "clients"], "vLLM's gRPC server", ({ vllm: python }) => {
  const target = useVllmGrpc(python);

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
  itCountsTokens("by gRPC", HERMES, target);
});
