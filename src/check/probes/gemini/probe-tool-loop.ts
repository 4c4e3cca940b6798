import type { JsonObject } from "../../../base/json.ts";
import { isNonEmptyString } from "../../json.ts";
import { plural, show } from "../../report/describe.ts";
import { expectNoLeak } from "../leaks/report-leak.ts";
import { PADDING, PADDING_TOKENS, TOOL, TWO_CITIES } from "../prompts.ts";
import { conclusive, inconclusive, type Verdict } from "../session.ts";
import { type GeminiClient, userText } from "./gemini-client.ts";

const { name, description, parameters } = TOOL;
const tools = [{ functionDeclarations: [{ name, description, parametersJsonSchema: parameters }] }];
const question = userText(TWO_CITIES);

/** Gemini takes this in place of the signature of a call that it did not make. */
const NO_SIGNATURE = "skip_thought_signature_validator";

/** Returns the results of the model's calls twice, short and padded, to see if they reach it. */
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

  const answer = (output: string) =>
    client.ask({ contents: historyOf(parts, calls, output), tools }, stream);
  const short = await answer("Sunny.");
  const padded = await answer(PADDING);
  const results = plural(calls.length, "result");

  if (padded.promptTokens >= short.promptTokens + PADDING_TOKENS) {
    return conclusive(`${results} reached the model, by its token count`);
  }
  if (!(await client.countsPadding(stream))) {
    return inconclusive(`${results} taken, but no token count shows them in the prompt`);
  }

  const message = `short results gave ${short.promptTokens} prompt tokens, and far longer ones ${padded.promptTokens}`;
  const remedy = "Pair each functionResponse with its call, and render its response.";
  throw session.abort("output-paired", message, `${results} taken, and dropped`, remedy);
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
