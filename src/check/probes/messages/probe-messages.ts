import { checkMessagesError } from "../../messages/check-message.ts";
import { countsPadding } from "../padding.ts";
import { probeCounting } from "../probe-counting.ts";
import { GREETING, PADDING, PADDING_TOKENS } from "../prompts.ts";
import { describeRefusal, errorBodyOf, isSuccess } from "../refusals.ts";
import { conclusive, inconclusive, type ProbeSession, type Verdict } from "../session.ts";
import { MessagesClient, type MessageTurn } from "./messages-client.ts";
import { askForCalls, probeCallIds, probeCutCall, probeResults } from "./probe-tool-loop.ts";

const greeting = { role: "user", content: GREETING };

export async function probeMessages(session: ProbeSession): Promise<void> {
  const client = new MessagesClient(session);
  let greeted: MessageTurn | undefined;
  let called: MessageTurn | undefined;

  await session.run("text", async () => {
    greeted = await client.ask({ messages: [greeting] });
    return greeted.content.some(({ type }) => type === "text")
      ? conclusive("the model wrote text")
      : inconclusive("the model wrote no text");
  });
  await session.run("tool loop", async () => {
    called = await askForCalls(client, true);
    return probeResults(client, called, true);
  });
  await session.run("unstreamed loop", async () =>
    probeResults(client, await askForCalls(client, false), false),
  );
  await session.run("call ids", () => probeCallIds(client, called));
  await session.run("token limit", () => probeCutCall(client, called));
  await session.run("system message", () => probeSystemMessage(client, greeted));
  await session.run("count tokens", () =>
    probeCounting(session, "input_tokens", (content) => client.count([{ role: "user", content }])),
  );
  await session.run("error form", () => probeErrorForm(client));
}

/** Sends a system message after the user's, as Claude Code does in its very first request. */
async function probeSystemMessage(
  client: MessagesClient,
  greeted: MessageTurn | undefined,
): Promise<Verdict> {
  const system = { role: "system", content: [{ type: "text", text: PADDING }] };
  const reply = await client.attempt({ messages: [greeting, system] });
  // Anthropic itself refuses such a message for some of its models.
  if (reply.status === 400) {
    return inconclusive(`Claude Code sends one, and it is refused: ${describeRefusal(reply)}`);
  }

  const { promptTokens } = client.read(reply);
  if (greeted && promptTokens >= greeted.promptTokens + PADDING_TOKENS) {
    return conclusive("one after the user's reaches the model");
  }
  if (!greeted || !(await countsPadding((text) => client.promptTokensOf(text)))) {
    return inconclusive("it is taken, but no token count shows it in the prompt");
  }

  const message = `a long system message took the prompt from ${greeted.promptTokens} to ${promptTokens} tokens`;
  throw client.session.abort("system-kept", message, "one after the user's is dropped");
}

async function probeErrorForm(client: MessagesClient): Promise<Verdict> {
  const { session } = client;
  const reply = await client.post({ max_tokens: 16 });
  session.expectReply(reply);

  if (reply.status < 400 || reply.status >= 500) {
    const message = `expected 400 for a request without messages, got ${reply.status}`;
    session.report("invalid-refused", message);
  }
  if (!isSuccess(reply)) {
    checkMessagesError(errorBodyOf(reply), 0, (rule, _, text) => session.report(rule, text));
  }
  return conclusive(`a request without messages gets ${reply.status}`);
}
