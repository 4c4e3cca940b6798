import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { attemptChat, CHAT_WEATHER, createChat } from "../support/chat-completions.ts";
import { callsReply, delta, finish, fragment, say, textReply } from "../support/chat-frames.ts";
import { held, status } from "../support/engine.ts";
import { metricOf } from "../support/fleet.ts";
import { user } from "../support/items.ts";
import { message, reasoning, replyOf, summaryOf } from "../support/responses-frames.ts";
import { CLIENTS, startResponses } from "../support/responses-upstream.ts";

const WITH_USAGE = { stream_options: { include_usage: true } };
const argumentsOf = ({ tool_calls = [] }) => tool_calls.map((call) => call.function.arguments);

describe.each(CLIENTS)("a $client client", ({ stream }) => {
  async function ask(answers, body, settings) {
    const { callsign, engine } = await startWithEngine(answers, settings);
    return { callsign, engine, ...(await attemptChat(callsign, { stream, ...body })) };
  }

  it("gets the public name of the model, and the usage", async () => {
    const upstream = { models: { public: "own" } };
    const sent = { model: "public", ...WITH_USAGE };
    const { completion, engine, callsign } = await ask([textReply()], sent, { upstream });

    expect(engine.lastBody.model).toBe("own");
    expect(completion).toMatchObject({
      id: expect.stringMatching(/^chatcmpl-/),
      object: stream ? "chat.completion.chunk" : "chat.completion",
      model: "public",
      usage: { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 },
    });
    expect(await metricOf(callsign, "callsign_tokens_total", '"output"')).toBe(5);
  });

  it.each([
    [
      "as text",
      textReply('<tool_call>{"name":"get_weather","arguments":{"city":"Oslo"}}</tool_call>'),
    ],
    ["with a wrong name", callsReply(["functions.get_weather", { city: "Oslo" }])],
    ["with a trailing comma", callsReply(["get_weather", '{"city":"Oslo",}'])],
  ])("gets a call that can run from one that came %s", async (_, answer) => {
    const { message, choice } = await ask([answer]);
    expect(message.content).toBe(stream ? "" : null);
    expect(message.tool_calls).toMatchObject([{ function: { name: "get_weather" } }]);
    expect(argumentsOf(message).map(JSON.parse)).toEqual([{ city: "Oslo" }]);
    expect(choice.finish_reason).toBe("tool_calls");
  });

  it("gets only the call of a second attempt, and the usage of both", async () => {
    const answers = [callsReply(["get_weather", '{"city" "x"}']), callsReply(["get_weather"])];
    const { message, completion } = await ask(answers, WITH_USAGE);
    expect([argumentsOf(message), completion.usage.total_tokens]).toEqual([["{}"], 30]);
  });

  it.each([false, true])(
    "gets no call that parses from one that was cut (stream_arguments: %s)",
    async (stream_arguments) => {
      const pieces = [
        fragment({ index: 0, id: "a", name: "get_weather", args: '{"city":' }),
        fragment({ index: 0, args: '"Oslo"}' }),
      ];
      const upstream = { stream_arguments };
      const { message, choice } = await ask([[...pieces, ...finish("length")]], {}, { upstream });
      expect(argumentsOf(message)).toEqual(stream && stream_arguments ? ['{"city":'] : []);
      expect(choice.finish_reason).toBe("length");
    },
  );

  it("gets no arguments that parse from a call that goes on past its end", async () => {
    const pieces = ['{"city":', '"Oslo"}', "\n</tool", "_call"].map((args, at) =>
      fragment({ index: 0, args, ...(at === 0 && { id: "a", name: "get_weather" }) }),
    );
    const upstream = { stream_arguments: true };
    const { message } = await ask([[...pieces, ...finish("length")]], {}, { upstream });
    expect(argumentsOf(message)).toEqual(stream ? ['{"city":'] : []);
  });

  it("gets a call's own fields, and the lists of all deltas", async () => {
    const call = fragment({ index: 0, id: "a", name: "get_weather", args: "{}", own: 1 });
    const { message } = await ask([
      [delta({ images: [1] }), delta({ images: [2] }), call, ...finish()],
    ]);
    expect(message).toMatchObject({ images: [1, 2], tool_calls: [{ own: 1 }] });
  });

  it.each([
    ["stop", "stop"],
    ["length", "length"],
    ["content_filter", "content_filter"],
  ])("gets the engine's reason %s as %s", async (given, sent) => {
    const { choice } = await ask([[say("Half"), ...finish(given)]]);
    expect(choice).toMatchObject({ message: { content: "Half" }, finish_reason: sent });
  });

  it("gets a refusal, log probabilities and citations in their own fields", async () => {
    const token = { token: "Hi", logprob: -1, bytes: [72, 105], top_logprobs: [] };
    const citation = { type: "url_citation", url_citation: { url: "https://example.com/" } };
    const first = {
      choices: [
        { delta: { content: "Hi", annotations: [citation] }, logprobs: { content: [token] } },
      ],
    };
    const { choice, engine } = await ask(
      [[first, delta({ refusal: "No." }), ...finish()]],
      { logprobs: true },
      { upstream: { chat_completions: "translate" } },
    );

    expect(engine.lastBody.logprobs).toBe(true);
    expect(choice).toMatchObject({
      message: { content: "Hi", refusal: "No.", annotations: [citation] },
      logprobs: { content: [token] },
    });
  });

  it("gets the summary of a model that hides its reasoning", async () => {
    const thought = reasoning({ summary: summaryOf("One.", "Two.") });
    const { callsign } = await startResponses([replyOf(thought, message())]);
    const reply = await createChat(callsign, { stream });
    expect(reply.message.reasoning_content).toBe("One.\n\nTwo.");
  });

  it("gets the engine's own fields at every level", async () => {
    const usage = { prompt_tokens: 1, completion_tokens: 2, cost: 0.5 };
    const frames = [
      { system_fingerprint: "b1", choices: [{ delta: { content: "Hi", channel: "final" } }] },
      { choices: [{ delta: {}, finish_reason: "stop", stop_reason: 7 }] },
      {
        choices: [],
        usage: { ...usage, prompt_tokens_details: { audio_tokens: 1 } },
        timings: { n: 2 },
      },
    ];
    expect((await ask([frames], WITH_USAGE)).completion).toMatchObject({
      system_fingerprint: "b1",
      timings: { n: 2 },
      choices: [{ stop_reason: 7, message: { channel: "final" } }],
      usage: { ...usage, prompt_tokens_details: { audio_tokens: 1, cached_tokens: 0 } },
    });
  });

  it.each([
    ["an empty reply", finish(), 502, "empty_reply"],
    ["broken JSON", callsReply(["get_weather", '{"city" "x"}']), 502, "invalid_tool_call"],
    [
      "an overflow",
      [{ error: { message: "maximum context length is 9 tokens" } }],
      400,
      "context_length_exceeded",
    ],
    ["a rate limit", status(429, "Slow down."), 429, "rate_limit_exceeded"],
  ])("gets an error status for %s", async (_, answer, code, name) => {
    const { status, error } = await ask([answer], {}, { failover: { retries: 0 } });
    expect([status, error.code]).toEqual([code, name]);
    if (code === 400) expect(error.param).toBe("messages");
  });

  it("gets an error, and no call, if the engine fails after a whole one", async () => {
    const [call] = callsReply(["get_weather"]);
    const frames = [say("Wait."), call, { error: { message: "Out of memory" } }];
    const { status, error, text } = await ask([frames], {}, { failover: { retries: 0 } });

    expect([status, error.message]).toEqual([
      stream ? 200 : 502,
      expect.stringContaining("memory"),
    ]);
    expect(text).not.toMatch(/tool_calls|"finish_reason":"/);
    expect(text.endsWith("data: [DONE]\n\n")).toBe(stream);
  });
});

describe("a stream", () => {
  it("has a choice in every chunk unless the client asks for the usage", async () => {
    const { callsign } = await startWithEngine([textReply()]);
    const { events } = await createChat(callsign, { stream: true });
    expect(events.map(({ choices, usage }) => [choices.length, usage])).toEqual(
      Array(3).fill([1, undefined]),
    );
  });

  it("has empty deltas while a call is held", async () => {
    const [call, ...rest] = callsReply(["get_weather"]);
    const answer = held([call], rest);
    const routerOptions = { statusWaitMs: 10, keepaliveMs: 10 };
    const { callsign } = await startWithEngine([answer], { routerOptions });
    const reply = await fetch(`${callsign.url}/v1/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({
        model: "m",
        messages: [user("Hi")],
        tools: [CHAT_WEATHER],
        stream: true,
      }),
    });

    let text = "";
    for await (const piece of reply.body.pipeThrough(new TextDecoderStream())) {
      text += piece;
      if (text.includes('"delta":{}')) answer.release();
    }
    expect(text).toMatch(/"delta":\{\}.*get_weather/s);
  });
});
