import { callReply, delta, finish, fragment, say, textReply } from "../support/chat-frames.ts";
import { raw, startEngine, status, toSse } from "../support/engine.ts";
import { FIELDS, toSoundChunks } from "./build-chunks.ts";

/**
 * A Chat engine with the given habits. `refuses` takes a request's body, and returns a complaint
 * if it has one. `text` and `calls` replace the frames of its replies, and `mutate` changes those
 * of every stream after the fields that the API requires have been filled in.
 */
export function startChatEngine(habits = {}) {
  const {
    limit = "max_tokens",
    window = Infinity,
    reads,
    owner,
    mutate = (frames) => frames,
  } = habits;

  function answer(body) {
    if (!body) return status(200, { data: [{ id: "m", owned_by: owner }] });

    const complaint = habits.refuses?.(body);
    if (complaint) return status(400, { error: { message: complaint } });

    const read = body.messages.map((message) => `${message.content}${message[reads] ?? ""}`);
    const prompt_tokens = Math.min(window, Math.ceil(read.join("").length / 4));
    const isCut = body[limit] < 10;
    const completion_tokens = isCut ? body[limit] : 12;
    const total_tokens = prompt_tokens + completion_tokens;
    const usage = { prompt_tokens, completion_tokens, total_tokens };

    if (!body.stream) {
      const called = { name: "get_weather", arguments: "{}" };
      const tool_calls = [{ id: "a", type: "function", function: called }];
      const message = { role: "assistant", tool_calls };
      const choices = [{ index: 0, message, finish_reason: "tool_calls" }];
      return status(200, { ...FIELDS, object: "chat.completion", choices, usage });
    }

    const isCalling = body.tools && body.messages.length === 1;
    const frames = isCalling ? (habits.calls ?? callReply("Paris")) : (habits.text ?? textReply());
    const whole = isCut ? [say("1, 2"), ...finish("length")] : frames;
    const counted = whole.map((frame) => (frame.usage ? { ...frame, usage } : frame));
    return raw(toSse(mutate(toSoundChunks(counted))));
  }

  return startEngine((response, body) => answer(body)(response));
}

export const thinksIn = (field) => [delta({ [field]: "Hm." }), ...textReply()];

export function callIn(id, ...pieces) {
  const fragments = pieces.map((args) => fragment({ index: 0, args }));
  return [fragment({ index: 0, id, name: "get_weather" }), ...fragments, ...finish("tool_calls")];
}
