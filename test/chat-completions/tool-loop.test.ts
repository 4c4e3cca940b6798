import { describe, expect, it } from "vitest";
import { BACKENDS, inOrder } from "../support/backends.ts";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import { CHAT_WEATHER, createChat, resultOf } from "../support/chat-completions.ts";
import { callReply, delta, finish, fragment, textReply, think } from "../support/chat-frames.ts";
import { user } from "../support/items.ts";
import { message, reasoning, replyOf, weatherCall } from "../support/responses-frames.ts";
import { CLIENTS, startResponses } from "../support/responses-upstream.ts";
import { OpenAI } from "../support/sdk.ts";
import { callTo, final } from "../support/tokens/harmony.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";

/** A client that sends each message back as it came, and answers every call with "sunny". */
function conversationWith(callsign, body) {
  const messages = [user("Weather?")];
  return async function turn(changes) {
    const reply = await createChat(callsign, { messages, ...body, ...changes });
    expect(reply.headers.get("x-callsign-relayed-for")).toBeNull();
    messages.push(reply.message, ...(reply.message.tool_calls ?? []).map(({ id }) => resultOf(id)));
    return reply;
  };
}

describe.each(CLIENTS)("a $client client", ({ stream }) => {
  it.each(BACKENDS)("finishes a tool loop on $backend", async (each) => {
    const { backend, start, says, calls, promptOf } = each;
    const answers = [calls("get_weather", { city: "Oslo" }), says("Warm.")];
    const { callsign, engine } = await start(answers);
    const model = backend === "Harmony" ? "gpt-oss-20b" : "test-model";
    const turn = conversationWith(callsign, { model, stream });

    expect((await turn()).choice.finish_reason).toBe("tool_calls");
    expect((await turn()).choice).toMatchObject({
      message: { content: "Warm." },
      finish_reason: "stop",
    });
    expect(promptOf(engine)).toMatch(inOrder("Weather?", "Oslo", "sunny"));
  });

  it("is served over gRPC, with or without tools", async () => {
    const scripts = [callTo("get_weather", "{}"), final("Warm.")];
    const { callsign } = await startWithTokens(scripts, { protocol: "sglang-grpc" });
    const turn = conversationWith(callsign, { model: "gpt-oss-20b", stream });

    expect((await turn()).message.tool_calls).toHaveLength(1);
    const plain = await turn({ tools: undefined, messages: [user("Hi")] });
    expect(plain.message.content).toBe("Warm.");
  });

  it("is served by the demo model, with or without tools", async () => {
    const turn = conversationWith(await startCallsign(), { model: "demo", stream });
    expect((await turn({ tools: undefined })).message.content).toContain("Weather?");
    const asked = await turn({ messages: [user("Hi")] });
    expect(asked.message.tool_calls[0].function.arguments).toBe('{"city":"Paris"}');
  });

  it("never gets an id twice, although the engine repeats its own", async () => {
    const { callsign } = await startWithEngine([callReply("Oslo", "Rome")]);
    const turn = conversationWith(callsign, { stream });
    const calls = [await turn(), await turn()].flatMap(({ message }) => message.tool_calls);
    expect(new Set(calls.map(({ id }) => id)).size).toBe(4);
  });

  it.each(["reasoning", "reasoning_content"])(
    "gets and returns reasoning under the engine's name `%s`",
    async (field) => {
      const first = [delta({ [field]: "Hm." }), ...callReply("Oslo")];
      const { callsign, engine } = await startWithEngine([first, textReply()]);
      const turn = conversationWith(callsign, { stream });
      const reasoningIn = (each) => Object.entries(each).filter(([name]) => /^reason/.test(name));

      expect(reasoningIn((await turn()).message)).toEqual([[field, "Hm."]]);
      await turn();
      expect(reasoningIn(engine.lastBody.messages[1])).toEqual([[field, "Hm."]]);
    },
  );

  it.each([false, true])(
    "gets and returns the signature of a Gemini call (stream_arguments: %s)",
    async (stream_arguments) => {
      const extra_content = { google: { thought_signature: "theirs" } };
      const signed = [
        fragment({ index: 0, id: "a", name: "get_weather", args: "{", extra_content }),
        fragment({ index: 0, args: "}" }),
        ...finish(),
      ];
      const upstream = { profile: "gemini", stream_arguments };
      const { callsign, engine } = await startWithEngine([signed, textReply()], { upstream });
      const turn = conversationWith(callsign, { stream });

      const { message } = await turn();
      expect(message.tool_calls).toMatchObject([{ extra_content }]);
      expect(message.reasoning_details).toBeUndefined();
      await turn();
      expect(engine.lastBody.messages[1].tool_calls).toMatchObject([{ extra_content }]);
    },
  );

  it("gets and returns OpenRouter's reasoning details, whole", async () => {
    const piece = (fields) => ({ type: "reasoning.text", index: 0, ...fields });
    const pieces = [{ text: "H" }, { text: "m." }, { signature: "theirs" }].map((fields) =>
      delta({ reasoning_details: [piece(fields)] }),
    );
    const answers = [[...pieces, ...callReply("Oslo")], textReply()];
    const { callsign, engine } = await startWithEngine(answers);
    const turn = conversationWith(callsign, { stream });

    const whole = [piece({ text: "Hm.", signature: "theirs" })];
    expect((await turn()).message.reasoning_details).toEqual(whole);
    await turn();
    expect(engine.lastBody.messages[1].reasoning_details).toEqual(whole);
  });

  it("carries a Responses upstream's encrypted reasoning, sealed", async () => {
    const hidden = reasoning({ encrypted_content: "theirs" });
    const answers = [replyOf(hidden, weatherCall("Oslo")), replyOf(message())];
    const { callsign, engine } = await startResponses(answers);
    const turn = conversationWith(callsign, { stream });

    expect((await turn()).text).not.toContain("theirs");
    await turn();
    expect(engine.lastBody.input[1]).toMatchObject({ encrypted_content: "theirs" });
  });
});

describe("a history with calls that the run made", () => {
  it("is fitted to the profile also when it comes without tools", async () => {
    const upstream = { profile: "mistral" };
    const answers = [[think("Hm."), ...callReply("Oslo")], textReply()];
    const { callsign, engine } = await startWithEngine(answers, { upstream });
    const turn = conversationWith(callsign);
    await turn();
    await turn({ tools: undefined });
    expect(engine.lastBody.messages.at(-1).tool_call_id).toMatch(/^[a-z\d]{9}$/i);
  });
});

describe("the openai package", () => {
  it.each([false, true])(
    "runs two strict calls through its helper (stream_arguments: %s)",
    async (stream_arguments) => {
      const pieces = ["Oslo", "Rome"].flatMap((city, index) => [
        fragment({ index, id: `id_${index}`, name: "get_weather", args: '{"city":' }),
        fragment({ index, args: `"${city}"}` }),
      ]);
      const answers = [[...pieces, ...finish("tool_calls")], textReply("Warm.")];
      const { callsign, engine } = await startWithEngine(answers, {
        upstream: { stream_arguments },
      });
      const client = new OpenAI({ baseURL: `${callsign.url}/v1`, apiKey: "unused" });

      const answer = ({ city }) => `${city} is warm`;
      const definition = { ...CHAT_WEATHER.function, strict: true, parse: JSON.parse };
      const runner = client.chat.completions.runTools({
        model: "test-model",
        messages: [user("Weather?")],
        stream: true,
        tools: [{ type: "function", function: { ...definition, function: answer } }],
      });

      expect(await runner.finalContent()).toBe("Warm.");
      const results = engine.lastBody.messages.slice(2).map(({ content }) => content);
      expect(results).toEqual(["Oslo is warm", "Rome is warm"]);
      expect(callsign.logs.filter(({ msg }) => msg === "Response completed")).toHaveLength(2);
    },
  );
});
