import { callsReply, textReply } from "../../../test/support/chat-frames.ts";
import { startEngine, status, toSse } from "../../../test/support/engine.ts";
import { ANSWER } from "./task.ts";

/** After this many replies for one step the model gives up, so that a failing test ends soon. */
const MAX_TRIES = 5;

/** The text of a message, whose content may be a list of parts. */
export const textOf = ({ content }) =>
  Array.isArray(content) ? content.map(({ text }) => text).join("") : (content ?? "");

/**
 * Starts a Chat Completions engine whose model takes these steps, and then answers. `mistakes` has
 * the mistake for each step's id, and for `answer`.
 *
 * The model moves on only when its prompt holds the step's real result. Until then it repeats the
 * mistake, so a second try cannot stand in for a mend.
 */
export async function startModel(steps, mistakes) {
  const turns = [];

  function replyTo({ messages }) {
    let done = 0;
    for (const message of messages) {
      if (message.role === "tool" && steps[done]?.result.test(textOf(message))) done += 1;
    }
    const { id, call } = steps[done] ?? { id: "answer", call: [] };
    turns.push({ id, messages });

    const last = { role: messages.at(-1).role, content: textOf(messages.at(-1)) };
    const tries = turns.filter((turn) => turn.id === id).length;
    if (tries > MAX_TRIES) {
      return textReply(`I gave up at the step "${id}", after this: ${last.content}`);
    }
    const mistake = mistakes[id];
    const isCorrected = tries > 1 && mistake.isTold?.(last, ...call);
    if (!isCorrected) return mistake.reply(...call);
    return id === "answer" ? textReply(ANSWER) : callsReply(call);
  }

  const engine = await startEngine((response, body) =>
    body
      ? response.end(toSse(replyTo(body)))
      : status(200, { data: [{ id: "my-model" }] })(response),
  );
  return { url: engine.url, turns };
}
