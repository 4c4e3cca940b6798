import { isNonEmptyString, numberOf, objectOf } from "../../json.ts";
import { show } from "../../report/describe.ts";
import { probeCounting } from "../probe-counting.ts";
import { GREETING } from "../prompts.ts";
import { errorBodyOf, isSuccess } from "../refusals.ts";
import { conclusive, inconclusive, type ProbeSession, type Verdict } from "../session.ts";
import { GeminiClient, userText } from "./gemini-client.ts";
import { probeForeignCall, probeToolLoop, textOf } from "./probe-tool-loop.ts";

const TOKEN_LIMIT = 16;
const LONG_TASK = "Count from 1 to 200 in words.";

export async function probeGemini(session: ProbeSession): Promise<void> {
  const client = new GeminiClient(session);

  await session.run("text", async () => {
    const { parts } = await client.ask({ contents: [userText(GREETING)] });
    return textOf(parts, false)
      ? conclusive("the model wrote text")
      : inconclusive("the model wrote no text");
  });
  await session.run("tool loop", () => probeToolLoop(client, true));
  await session.run("unstreamed loop", () => probeToolLoop(client, false));
  await session.run("tool history", () => probeForeignCall(client));
  await session.run("token limit", () => probeTokenLimit(client));
  await session.run("count tokens", () =>
    probeCounting(session, "totalTokens", (text) =>
      client.post("countTokens", { contents: [userText(text)] }),
    ),
  );
  await session.run("error form", () => probeErrorForm(client));
}

async function probeTokenLimit(client: GeminiClient): Promise<Verdict> {
  const { session } = client;
  const { finishReason, outputTokens } = await client.ask({
    contents: [userText(LONG_TASK)],
    generationConfig: { maxOutputTokens: TOKEN_LIMIT },
  });
  const detail = `${show(finishReason)} after ${outputTokens} of ${TOKEN_LIMIT} tokens`;

  if (outputTokens > TOKEN_LIMIT) {
    session.report("limit-obeyed", `the limit was ${TOKEN_LIMIT}, but it used ${outputTokens}`);
  }
  if (finishReason === "MAX_TOKENS") return conclusive(detail);
  if (finishReason !== "STOP" || outputTokens !== TOKEN_LIMIT) return inconclusive(detail);

  const remedy = "Finish with MAX_TOKENS.";
  throw session.abort("cut-reported", `expected "MAX_TOKENS", got ${detail}`, detail, remedy);
}

async function probeErrorForm(client: GeminiClient): Promise<Verdict> {
  const { session } = client;
  const reply = await client.post("generateContent", {});
  session.expectReply(reply);

  if (reply.status < 400 || reply.status >= 500) {
    const message = `expected 400 for a request without contents, got ${reply.status}`;
    session.report("invalid-refused", message);
  }
  const { code, message, status } = objectOf(objectOf(errorBodyOf(reply)).error);
  const isSound = numberOf(code) && isNonEmptyString(message) && isNonEmptyString(status);
  if (!isSuccess(reply) && !isSound) {
    session.report("gemini-error-form", `expected Google's error body, got ${show(reply.text)}`);
  }
  return conclusive(`a request without contents gets ${reply.status}`);
}
