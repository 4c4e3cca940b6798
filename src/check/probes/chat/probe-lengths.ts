import { notShown, shown, type Verdict } from "../session.ts";
import type { ChatClient } from "./chat-client.ts";
import type { Completion } from "./read-completion.ts";

const TOKEN_LIMIT = 8;
const COUNTING = { input: "Count from 1 to 100.", max_output_tokens: TOKEN_LIMIT };

const isOver = ({ usage }: Completion) => (usage?.output_tokens ?? 0) > TOKEN_LIMIT + 1;
const isCut = (completion: Completion) =>
  completion.reason === "max_output_tokens" && !isOver(completion);

/** An engine that knows only the other name of the limit may ignore this one in silence. */
export async function probeTokenLimit(client: ChatClient): Promise<Verdict> {
  const { session, settings } = client;
  const rule = settings.profile.fields.max_tokens ?? "send";
  const [name, otherRule, otherName] =
    rule === "send"
      ? ["max_tokens", "max_completion_tokens", "max_completion_tokens"]
      : [rule, "send", "max_tokens"];

  const { completion, trouble } = await client.attempt(COUNTING);
  if (!completion) return notShown(`a limit of ${TOKEN_LIMIT} got: ${trouble}`);
  if (isCut(completion)) return shown(`it obeys ${name}`);

  const trial = { fields: { max_tokens: otherRule } };
  const other = (await client.attempt(COUNTING, trial)).completion;
  const used = completion.usage?.output_tokens ?? 0;
  // Without a count, a text of this length is beyond the limit for any tokenizer.
  const ranOn = isOver(completion) || completion.text.length > 20 * TOKEN_LIMIT;

  if (ranOn && other && isCut(other)) {
    settings.need(trial, `It ran past ${name}, and stopped at ${otherName}.`);
    return shown(`it obeys only ${otherName}`);
  }
  if (!isOver(completion)) return notShown("the model stopped by itself");

  session.report("limit-obeyed", `the limit was ${TOKEN_LIMIT}, but it used ${used}`);
  return notShown("it obeys neither name of the limit");
}

/** About 11,000 tokens: less than Codex's first request, and beyond a window of 4,096. */
const LONG_PROMPT = `${"The sun was out all day, and we sat by the old sea wall. ".repeat(850)}Say OK.`;

export async function probeLongPrompt(client: ChatClient): Promise<Verdict> {
  const { answer, completion, error, trouble, cutLength } = await client.send({
    input: LONG_PROMPT,
  });

  // An engine without a GPU may need minutes for it, which is no fault.
  if (answer.breach) return notShown(answer.breach);
  if (error?.kind === "contextOverflow") return shown("it refuses what does not fit its window");
  if (!completion) return notShown(`it got: ${trouble}`);

  const tokens = completion.usage?.input_tokens ?? 0;
  if (cutLength) {
    const message = `the prompt had ${cutLength} characters, but the engine counted ${tokens} tokens`;
    throw client.session.halt("prompt-whole", message, "it cuts a long prompt in silence");
  }
  return tokens > LONG_PROMPT.length / 10
    ? shown(`it read ${tokens} tokens`)
    : notShown("no token count shows how much it read");
}
