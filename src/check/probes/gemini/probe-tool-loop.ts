import type { JsonObject } from "../../../base/json.ts";
import { isNonEmptyString } from "../../json.ts";
import { show } from "../../report/describe.ts";
import { expectNoLeak } from "../leaks/report-leak.ts";
import { probePaddedResults } from "../padding.ts";
import { TOOL, TWO_CITIES } from "../prompts.ts";
import { conclusive, inconclusive, type Verdict } from "../session.ts";
import { type GeminiClient, userText } from "./gemini-client.ts";

const { name, description, parameters } = TOOL;
const tools = [{ functionDeclarations: [{ name, description, parametersJsonSchema: parameters }] }];
const question = userText(TWO_CITIES);

/** Gemini takes this in place of the signature of a call that it did not make. */
const NO_SIGNATURE = "skip_thought_signature_validator";

/** Asks for calls, and tests whether their results reach the model. */
export async function probeToolLoop(client: GeminiClient, stream: boolean): Promise<Verdict> {
  const { session } = client;
  const { reply, parts, calls, finishReason } = await client.ask(
    { contents: [question], tools },
    stream,
  );
  if (calls.length === 0) {
    await expectNoLeak(session, reply, textOf(parts, false), textOf(parts, true));
    return inconclusive(`the model made no call, and finished with ${show(finishReason)}`);
  }

  return probePaddedResults(session, {
    callCount: calls.length,
    countAsResults: async (output) =>
      (await client.ask({ contents: historyOf(parts, calls, output), tools }, stream)).promptTokens,
    countAsMessage: (text) => client.promptTokensOf(text, stream),
    unit: "prompt tokens",
    remedy: "Pair each functionResponse with its call, and render its response.",
  });
}

/** Sends a call of another model, as the router does when it fails over in the middle of a loop. */
export async function probeForeignCall(client: GeminiClient): Promise<Verdict> {
  const functionCall = { name, args: { city: "Paris" } };
  const parts = [{ functionCall, thoughtSignature: NO_SIGNATURE }];

  await client.ask({ contents: historyOf(parts, [functionCall], "Sunny."), tools });
  return conclusive("it takes a call that it did not make");
}

/** Builds the conversation with each signature on its own part, and the results in call order. */
function historyOf(parts: JsonObject[], calls: JsonObject[], output: string): JsonObject[] {
  const said = parts.filter(({ text, thoughtSignature }) => text !== "" || thoughtSignature);
  const results = calls.map(({ id, name }) => ({
    functionResponse: { id, name, response: { output } },
  }));
  return [question, { role: "model", parts: said }, { role: "user", parts: results }];
}

export function textOf(parts: JsonObject[], isThought: boolean): string {
  return parts
    .filter(({ thought }) => Boolean(thought) === isThought)
    .map(({ text }) => text)
    .filter(isNonEmptyString)
    .join("");
}
