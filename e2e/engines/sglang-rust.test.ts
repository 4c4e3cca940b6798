import { expect, it } from "vitest";
import { describeWith } from "../support/programs.ts";
import { useSglang } from "./sglang/server.ts";
import { describeCutSweeps } from "./support/cut-sweeps.ts";
import { describeMessageOptions } from "./support/messages.ts";
import { describeRefusals } from "./support/refusals.ts";
import { HERMES } from "./support/syntaxes.ts";
import { connect } from "./support/target.ts";
import { describeTurns } from "./support/turns.ts";

describeWith(["sglang", "clients"], "SGLang's Rust server", ({ sglang: python }) => {
  const flags = ["--tool-call-parser", "qwen", "--reasoning-parser", "qwen3"];
  const sglang = useSglang(python, { transport: "http", flags, isRust: true });

  it("has a gRPC service of its own, which is refused with the way out", async () => {
    const { attempt } = await connect(
      sglang.target("sglang-grpc", { urls: [sglang.ownGrpcUrl()] }),
    );
    const { error } = await attempt({ input: "Hi" });
    expect(error.message).toMatch(/sglang\.api\.v1.*HTTP address.*sglang-generate/);
  });

  for (const protocol of ["chat", "sglang-generate"]) {
    const target = () => sglang.target(protocol);
    describeTurns(`turns by ${protocol}`, HERMES, target);
    describeRefusals(`hard requests by ${protocol}`, HERMES, target);
    describeCutSweeps(`cuts by ${protocol}`, HERMES, target);
    describeMessageOptions({ protocol, chatPrefill: "misread" }, HERMES, target);
  }

  // Its Responses route cannot render a past call with Qwen3's template, so it runs no tool loop.
  describeRefusals("hard requests by responses", HERMES, () => sglang.target("responses"));
});
