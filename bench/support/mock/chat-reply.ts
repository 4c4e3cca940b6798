import { argumentsOf, type Script, textOf, wordsOf } from "../scripts.ts";
import { frameOf, type Reply, SERIAL } from "./reply.ts";

const USAGE = { prompt_tokens: 12, completion_tokens: 7, total_tokens: 19 };

const callOf = (index: number, text: string) => ({
  id: `call_${index}${SERIAL}`,
  type: "function",
  function: { name: "tool_0", arguments: text },
});

export function chatReply(model: string, script: Script): Reply {
  const head = { id: "chatcmpl-8f3a1c9d2b7e4f60a1b2c3d4e5f60718", created: 1_790_000_000, model };
  const chunkOf = (fields: object) =>
    frameOf({ ...head, object: "chat.completion.chunk", ...fields });
  const deltaOf = (delta: object, finish_reason: string | null = null) =>
    chunkOf({ choices: [{ index: 0, delta, logprobs: null, finish_reason }] });

  const calls = (script.calls ?? []).flatMap((pieces, index) => [
    { index, ...callOf(index, "") },
    ...pieces.map((piece) => ({ index, function: { arguments: piece } })),
  ]);
  const finish_reason = script.calls ? "tool_calls" : "stop";
  const message = {
    role: "assistant",
    content: textOf(script),
    tool_calls: script.calls && argumentsOf(script).map((text, index) => callOf(index, text)),
  };

  return {
    head: [deltaOf({ role: "assistant", content: "" })],
    deltas: [
      ...wordsOf(script).map((content) => deltaOf({ content })),
      ...calls.map((call) => deltaOf({ tool_calls: [call] })),
    ],
    tail: [deltaOf({}, finish_reason), chunkOf({ choices: [], usage: USAGE }), "data: [DONE]\n\n"],
    json: JSON.stringify({
      ...head,
      object: "chat.completion",
      choices: [{ index: 0, message, finish_reason }],
      usage: USAGE,
    }),
  };
}
