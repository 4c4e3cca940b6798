import { describeCutSweeps, itHoldsCallsCutByStopString } from "../support/cut-sweeps.ts";
import { describeMessageOptions } from "../support/messages.ts";
import { describeRefusals } from "../support/refusals.ts";
import { HARMONY, type Syntax } from "../support/syntaxes.ts";
import type { Target } from "../support/target.ts";
import { itCountsTokens } from "../support/token-count.ts";
import { describeTurns } from "../support/turns.ts";

/** Runs the shared cases on each protocol by which Callsign reaches vLLM. */
export function describeProtocols(syntax: Syntax, target: (protocol: string) => Target): void {
  for (const protocol of ["chat", "responses", "vllm-completions"]) {
    const parameters = [`by ${protocol}`, syntax, () => target(protocol)] as const;
    describeTurns(...parameters);
    describeCutSweeps(...parameters);
    describeRefusals(...parameters);
    const chatPrefill = syntax === HARMONY ? "ignored" : "continued";
    describeMessageOptions({ protocol, chatPrefill }, syntax, () => target(protocol));
    if (protocol === "chat") itHoldsCallsCutByStopString(syntax, () => target(protocol));
    // vLLM has no route that counts the tokens of a Responses request.
    if (protocol !== "responses") itCountsTokens(...parameters);
  }
}
