import { conclusive, inconclusive, type Verdict } from "../session.ts";
import type { ChatClient } from "./chat-client.ts";
import type { Completion } from "./read-completion.ts";

const TOKEN_LIMIT = 8;
const COUNTING = { input: "Count from 1 to 100.", max_output_tokens: TOKEN_LIMIT };

const isOver = ({ usage }: Completion) => (usage?.output_tokens ?? 0) > TOKEN_LIMIT + 1;
const isCut = (completion: Completion) =>
  completion.reason === "max_output_tokens" && !isOver(completion);

/**
 * Finds which name of the token limit the engine obeys. An engine that knows only one of
 * `max_tokens` and `max_completion_tokens` may silently ignore the other.
 */
export async function probeTokenLimit(client: ChatClient): Promise<Verdict> {
  const { session, settings } = client;
  const rule = settings.profile.fields.max_tokens ?? "send";
  const [name, otherRule, otherName] =
    rule === "send"
      ? ["max_tokens", "max_completion_tokens", "max_completion_tokens"]
      : [rule, "send", "max_tokens"];

  const { completion, errorText } = await client.attempt(COUNTING);
  if (!completion) return inconclusive(`a limit of ${TOKEN_LIMIT} got: ${errorText}`);
  if (isCut(completion)) return conclusive(`it obeys ${name}`);

  const trial = { fields: { max_tokens: otherRule } };
  const other = (await client.attempt(COUNTING, trial)).completion;
  const used = completion.usage?.output_tokens ?? 0;
  // If the engine reports no usage, a text this long still exceeds the limit with any tokenizer.
  const overran = isOver(completion) || completion.text.length > 20 * TOKEN_LIMIT;

  if (overran && other && isCut(other)) {
    settings.addQuirks(trial, `It ran past ${name}, and stopped at ${otherName}.`);
    return conclusive(`it obeys only ${otherName}`);
  }
  if (!isOver(completion)) return inconclusive("the model stopped by itself");

  session.report("limit-obeyed", `the limit was ${TOKEN_LIMIT}, but it used ${used}`);
  return inconclusive("it obeys neither name of the limit");
}

/**
 * A prompt of about 11,000 tokens. That is shorter than Codex's first request, but overflows a
 * context window of 4,096.
 */
const LONG_PROMPT = `${"The sun was out all day, and we sat by the old sea wall. ".repeat(850)}Say OK.`;

export async function probeLongPrompt(client: ChatClient): Promise<Verdict> {
  const { reply, completion, error, errorText, cutLength } = await client.send({
    input: LONG_PROMPT,
  });

  // An engine without a GPU may need minutes for this prompt, so a timeout is not a fault.
  if (reply.interruption) return inconclusive(reply.interruption);
  if (error?.kind === "contextOverflow")
    return conclusive("it refuses what does not fit its window");
  if (!completion) return inconclusive(`it got: ${errorText}`);

  const tokens = completion.usage?.input_tokens ?? 0;
  if (cutLength) {
    const message = `the prompt had ${cutLength} characters, but the engine counted ${tokens} tokens`;
    throw client.session.abort("prompt-whole", message, "it cuts a long prompt in silence");
  }
  return tokens > LONG_PROMPT.length / 10
    ? conclusive(`it read ${tokens} tokens`)
    : inconclusive("no token count shows how much it read");
}
