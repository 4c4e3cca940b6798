import type { JsonObject } from "../../../base/json.ts";
import { isNonEmptyString } from "../../json.ts";
import { show } from "../../report/describe.ts";
import { expectNoLeak } from "../leaks/report-leak.ts";
import { probePaddedResults } from "../padding.ts";
import { ONE_CITY, TOOL, TWO_CITIES } from "../prompts.ts";
import { conclusive, inconclusive, type Verdict } from "../session.ts";
import type { MessagesClient, MessageTurn } from "./messages-client.ts";

const TOKEN_LIMIT = 16;

const tools = [{ name: TOOL.name, description: TOOL.description, input_schema: TOOL.parameters }];
const question = { role: "user", content: TWO_CITIES };

export async function askForCalls(client: MessagesClient, stream: boolean): Promise<MessageTurn> {
  const turn = await client.ask({ messages: [question], tools }, stream);

  if (turn.calls.length === 0) {
    await expectNoLeak(client.session, turn.reply, textOf(turn, "text"), textOf(turn, "thinking"));
  }
  return turn;
}

/** Tests whether the results of a turn's calls reach the model. */
export async function probeResults(
  client: MessagesClient,
  called: MessageTurn,
  stream: boolean,
): Promise<Verdict> {
  if (called.calls.length === 0) return inconclusive("the model made no call");

  return probePaddedResults(client.session, {
    callCount: called.calls.length,
    countAsResults: async (result) =>
      (await client.ask({ messages: historyOf(called, result), tools }, stream)).promptTokens,
    countAsMessage: (text) => client.promptTokensOf(text, stream),
    unit: "input tokens",
    remedy: "Pair each tool_result with its call by tool_use_id, and render its content.",
  });
}

/** Asks for another call later in the same conversation. */
export async function probeCallIds(
  client: MessagesClient,
  called: MessageTurn | undefined,
): Promise<Verdict> {
  if (!called?.calls.length) return inconclusive("the model made no call");

  const messages = [
    ...historyOf(called, "Unknown. Ask again later."),
    { role: "assistant", content: "I could not find out." },
    { role: "user", content: ONE_CITY },
  ];
  const earlier = new Set(called.calls.map(({ id }) => id));
  const isRepeated = ({ id }: JsonObject) => earlier.has(id);
  const { calls } = await client.ask({ messages, tools });

  if (calls.length === 0) {
    // Equal ids in two conversations would be no fault, but new ones show that they are minted.
    const again = (await client.ask({ messages: [question], tools })).calls;
    return again.length === 0 || again.some(isRepeated)
      ? inconclusive("the model made no call in a later turn")
      : conclusive("the same request gets new ids");
  }

  const repeated = calls.find(isRepeated);
  if (!repeated) return conclusive("a later turn has new ids");

  const message = `a later turn has the id ${show(repeated.id)} again`;
  throw client.session.abort("messages-call-id-unique", message, "a later turn repeats an id");
}

/** Cuts a reply in the middle of its calls. `uncut` is the same turn with a generous limit. */
export async function probeCutCall(
  client: MessagesClient,
  uncut: MessageTurn | undefined,
): Promise<Verdict> {
  const { session } = client;
  const fields = { messages: [question], tools, max_tokens: TOKEN_LIMIT };
  const { stopReason, outputTokens = 0 } = await client.ask(fields);
  const detail = `${show(stopReason)} after ${outputTokens} of ${TOKEN_LIMIT} tokens`;

  if (outputTokens > TOKEN_LIMIT) {
    session.report("limit-obeyed", `the limit was ${TOKEN_LIMIT}, but it used ${outputTokens}`);
  }
  if (stopReason === "max_tokens") return conclusive(detail);
  // A reply may end by itself on the last token that it is allowed.
  if (outputTokens !== TOKEN_LIMIT || uncut?.outputTokens === TOKEN_LIMIT) {
    return inconclusive(detail);
  }

  const remedy = "Stop for max_tokens, even if a call has begun.";
  throw session.abort("cut-reported", `expected "max_tokens", got ${detail}`, detail, remedy);
}

/**
 * Builds the conversation as an agent does: the assistant's blocks unchanged, then the results. A
 * call with broken input is left out, because it was reported and cannot be answered.
 */
function historyOf({ content, calls }: MessageTurn, result: string): JsonObject[] {
  const blocks = content.filter((block) => block.type !== "tool_use" || calls.includes(block));
  // The results are reversed, so that the server cannot pair them with the calls by position.
  const results = calls
    .map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: result }))
    .reverse();

  return [question, { role: "assistant", content: blocks }, { role: "user", content: results }];
}

function textOf({ content }: MessageTurn, field: "text" | "thinking"): string {
  return content
    .map((block) => block[field])
    .filter(isNonEmptyString)
    .join("");
}
