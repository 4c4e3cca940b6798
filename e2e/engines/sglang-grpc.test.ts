import { expect, it, onTestFinished, vi } from "vitest";
import { textOf, WEATHER } from "../../test/support/items.ts";
import { describeWith } from "../support/programs.ts";
import { itTreatsFullQueueAsBusy, SHORT_QUEUE } from "./sglang/full-queue.ts";
import { useSglang } from "./sglang/server.ts";
import { describeCutSweeps } from "./support/cut-sweeps.ts";
import { describeMessageOptions } from "./support/messages.ts";
import { describeRefusals } from "./support/refusals.ts";
import { HERMES } from "./support/syntaxes.ts";
import { connect } from "./support/target.ts";
import { itCountsTokens } from "./support/token-count.ts";
import { describeTurns } from "./support/turns.ts";

describeWith(["sglang", "clients"], "SGLang's gRPC server", ({ sglang: python }) => {
  const sglang = useSglang(python, { transport: "grpc", flags: [] });
  const target = (settings) => sglang.target("sglang-grpc", settings);

  it("has no tokenizer to send when started from a name, so the local cache is needed", async () => {
    onTestFinished(() => {
      vi.unstubAllEnvs();
    });
    const { script, ask, attempt } = await connect(target({ tokenizer: undefined }));
    script.say(HERMES.answer("Hello."));

    const { status, error } = await attempt({ input: "Hi" });
    expect([status, error.message]).toEqual([400, expect.stringContaining("--tokenizer")]);

    vi.stubEnv("HF_HUB_CACHE", sglang.hubCache());
    expect(textOf(await ask({ input: "Hi" }))).toBe("Hello.");
  });

  it("passes its health check", async () => {
    const { callsign } = await connect(target());
    await vi.waitFor(async () => {
      expect((await callsign.request("GET", "/readiness")).status).toBe(200);
    }, 25_000);
  });

  it("takes the highest top_k and the lowest penalty that Callsign lets through", async () => {
    const { script, ask } = await connect(target());
    script.say(HERMES.answer("Hello."));
    const options = { top_k: 2 ** 31 - 1, repetition_penalty: 1e-6, max_output_tokens: 2 };
    expect((await ask({ input: "Hi", ...options })).usage.output_tokens).toBe(2);
  });

  describeTurns("turns", HERMES, target);
  describeRefusals("hard requests", HERMES, target);
  describeCutSweeps("cuts", HERMES, target);
  describeMessageOptions({ protocol: "sglang-grpc" }, HERMES, target);
  itCountsTokens("by gRPC", HERMES, target);
});

// Without this flag, smg-grpc-servicer 0.14.1 drops the scheduler's refusal, and never answers.
describeWith(["sglang", "clients"], "SGLang's gRPC server with no tokenizer", (programs) => {
  const flags = ["--skip-tokenizer-init", ...SHORT_QUEUE];
  const sglang = useSglang(programs.sglang, { transport: "grpc", flags });
  const target = () => sglang.target("sglang-grpc");

  itTreatsFullQueueAsBusy("by gRPC", target);

  it("refuses a forced call, since it has no grammars", async () => {
    const { attempt } = await connect(target());
    const forced = { input: "Hi", tools: [WEATHER], tool_choice: "required" };
    const { status, error } = await attempt(forced);
    expect([status, error.message]).toEqual([400, expect.stringMatching(/grammar/i)]);
  });
});
