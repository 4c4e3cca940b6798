import { describe } from "vitest";
import { describeWith } from "../support/programs.ts";
import { itTreatsFullQueueAsBusy, SHORT_QUEUE } from "./sglang/full-queue.ts";
import { useSglang } from "./sglang/server.ts";
import { describeCutSweeps, itHoldsCallsCutByStopString } from "./support/cut-sweeps.ts";
import { describeMessageOptions } from "./support/messages.ts";
import { describeRefusals } from "./support/refusals.ts";
import { HERMES, QWEN3_CODER } from "./support/syntaxes.ts";
import { itCountsTokens } from "./support/token-count.ts";
import { describeTurns } from "./support/turns.ts";

describeWith(["sglang", "clients"], "SGLang's HTTP server", ({ sglang: python }) => {
  describe("with Qwen3's parsers", () => {
    const flags = ["--tool-call-parser", "qwen", "--reasoning-parser", "qwen3", ...SHORT_QUEUE];
    const sglang = useSglang(python, { transport: "http", flags });

    for (const protocol of ["chat", "responses", "sglang-generate"]) {
      const target = () => sglang.target(protocol);
      describeTurns(`turns by ${protocol}`, HERMES, target);
      describeRefusals(`hard requests by ${protocol}`, HERMES, target);
      describeCutSweeps(`cuts by ${protocol}`, HERMES, target);
      describeMessageOptions({ protocol, chatPrefill: "misread" }, HERMES, target);
      // SGLang has no route that counts the tokens of a Responses request.
      if (protocol !== "responses") itCountsTokens(`by ${protocol}`, HERMES, target);
      itTreatsFullQueueAsBusy(`by ${protocol}`, target);
    }
    itHoldsCallsCutByStopString(HERMES, () => sglang.target("chat"));
  });

  describe("with Qwen3-Coder's parser and incremental output", () => {
    const flags = ["--tool-call-parser", "qwen3_coder", "--incremental-streaming-output"];
    const sglang = useSglang(python, { transport: "http", flags });

    for (const protocol of ["chat", "responses"]) {
      describeTurns(`turns by ${protocol}`, QWEN3_CODER, () => sglang.target(protocol));
      describeCutSweeps(`cuts by ${protocol}`, QWEN3_CODER, () => sglang.target(protocol));
    }
    itHoldsCallsCutByStopString(QWEN3_CODER, () => sglang.target("chat"));
    describeTurns("turns by sglang-generate", HERMES, () => sglang.target("sglang-generate"));
  });
});
