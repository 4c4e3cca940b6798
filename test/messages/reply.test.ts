import { describe, expect, it, vi } from "vitest";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import {
  callReply,
  callsReply,
  delta,
  finish,
  fragment,
  say,
  textReply,
  think,
} from "../support/chat-frames.ts";
import { expectSoundStream } from "../support/client.ts";
import { held, toSse } from "../support/engine.ts";
import { typesOf } from "../support/items.ts";
import {
  attemptMessage,
  createMessage,
  messageOf,
  text,
  toolUse,
  WEATHER_TOOL,
} from "../support/messages.ts";
import * as frames from "../support/responses-frames.ts";
import { CLIENTS, startResponses } from "../support/responses-upstream.ts";

const THINKING = { thinking: { type: "adaptive" } };
const TOOLS = { tools: [WEATHER_TOOL] };
const thought = (thinking) => ({
  type: "thinking",
  thinking,
  signature: expect.stringMatching(/^cs1\./),
});
const called = (city) => toolUse(expect.stringMatching(/^call_\w+$/), { city });

describe.each(CLIENTS)("a $client client", ({ stream }) => {
  async function replyTo(answers, body, settings) {
    const { callsign } = await startWithEngine(answers, settings);
    return createMessage(callsign, { stream, ...body });
  }

  it("gets a message under the public model name", async () => {
    const upstream = { models: { "test-model": "own" } };
    expect(await replyTo([textReply()], {}, { upstream })).toEqual({
      id: expect.stringMatching(/^msg_/),
      type: "message",
      role: "assistant",
      model: "test-model",
      content: [text("Sunny.")],
      stop_reason: "end_turn",
      stop_sequence: null,
      stop_details: null,
      usage: {
        input_tokens: 10,
        cache_creation_input_tokens: 0,
        cache_read_input_tokens: 0,
        output_tokens: 5,
        output_tokens_details: { thinking_tokens: 0 },
      },
    });
  });

  it("gets a new block whenever the model turns from thinking to text or back", async () => {
    const answer = [think("Hm"), think("."), say("So"), think("But."), ...textReply("no.")];
    const { content } = await replyTo([answer], THINKING);
    expect(content).toEqual([thought("Hm."), text("So"), thought("But."), text("no.")]);
  });

  it.each([
    [{}, []],
    [{ thinking: { type: "disabled" } }, []],
    [TOOLS, [thought("Hm.")]],
    [{ thinking: { type: "adaptive", display: "omitted" } }, [thought("")]],
    [{ thinking: { type: "adaptive", display: "updates" } }, [thought("")]],
    [{ thinking: { type: "adaptive", display: "titles" } }, [thought("")]],
    [{ thinking: { type: "between_tools" } }, [thought("")]],
    [{ thinking: { type: "adaptive", display: "summarized" } }, [thought("Hm.")]],
  ])("that sends %j gets the thinking that suits it", async (body, blocks) => {
    const { content } = await replyTo([[think("Hm."), ...textReply()]], body);
    expect(content).toEqual([...blocks, text("Sunny.")]);
  });

  it("gets interleaved calls one after another, after all the text", async () => {
    const answer = [
      fragment({ index: 0, id: "a", name: "get_weather", args: '{"city":' }),
      fragment({ index: 1, id: "b", name: "get_weather", args: '{"city":"Rome"}' }),
      fragment({ index: 0, args: '"Oslo"}' }),
      say("Wait."),
      ...finish("tool_calls"),
    ];
    expect(await replyTo([answer], TOOLS)).toMatchObject({
      content: [text("Wait."), called("Oslo"), called("Rome")],
      stop_reason: "tool_use",
    });
  });

  it("gets a call that the model leaked as text, mended", async () => {
    const leak = '<tool_call>{"name":"Get_Weather","arguments":{"city":"Oslo"}}</tool_call>';
    expect((await replyTo([textReply(leak)], TOOLS)).content).toEqual([called("Oslo")]);
  });

  it("never gets one id twice, although the engine repeats its own", async () => {
    const { callsign } = await startWithEngine([callReply("Oslo", "Rome")]);
    const ask = async () => (await createMessage(callsign, { stream, ...TOOLS })).content;
    expect(new Set([...(await ask()), ...(await ask())].map(({ id }) => id)).size).toBe(4);
  });

  it("does not get the call that was cut, even though its JSON parses", async () => {
    const answer = [...callReply("Oslo", "Ro").slice(0, -3), ...finish("length")];
    expect(await replyTo([answer], TOOLS)).toMatchObject({
      content: [called("Oslo")],
      stop_reason: "max_tokens",
    });
  });

  it.each([
    [[say("Su"), ...finish("length")], "max_tokens"],
    [[say("Su"), ...finish("something_new")], "max_tokens"],
    [[say("Su"), ...finish("content_filter")], "refusal"],
    [[delta({ refusal: "Su" }), ...finish()], "refusal"],
  ])("is not told of a success after %j", async (answer, stop_reason) => {
    expect(await replyTo([answer])).toMatchObject({ content: [text("Su")], stop_reason });
  });

  it("gets cached tokens apart from the other input tokens", async () => {
    const usage = {
      prompt_tokens: 100,
      completion_tokens: 9,
      prompt_tokens_details: { cached_tokens: 60, cache_write_tokens: 30 },
      completion_tokens_details: { reasoning_tokens: 4 },
    };
    expect((await replyTo([[say("Hi"), finish()[0], { usage }, "[DONE]"]])).usage).toEqual({
      input_tokens: 10,
      cache_creation_input_tokens: 30,
      cache_read_input_tokens: 60,
      output_tokens: 9,
      output_tokens_details: { thinking_tokens: 4 },
    });
  });

  it("gets an estimate if the engine counts nothing", async () => {
    const answer = [say("word ".repeat(40)), finish()[0], "[DONE]"];
    const { usage } = await replyTo([answer], { system: "x".repeat(4000) });
    expect([usage.input_tokens, usage.output_tokens]).toEqual([1005, 54]);
  });

  it("can tell the prompt's size when the model was asked twice", async () => {
    const { usage } = await replyTo([textReply(""), textReply()]);
    const once = { type: "message", input_tokens: 10, output_tokens: 5 };
    expect(usage).toMatchObject({ input_tokens: 20, output_tokens: 10, iterations: [once, once] });
  });

  it("never gets an invalid answer followed by a valid one as a success", async () => {
    const { callsign } = await startWithEngine([textReply('{"b":1}'), textReply('{"a":1}')]);
    const format = { type: "json_schema", schema: { type: "object", required: ["a"] } };
    const { message, error } = await attemptMessage(callsign, {
      stream,
      output_config: { format },
    });

    if (stream) expect(error.message).toContain("'output_config.format'");
    else expect(message.content).toEqual([text('{"a":1}')]);
  });

  it("gets the items of a Responses upstream in order, although they overlap", async () => {
    const items = [
      frames.reasoning({ summary: frames.summaryOf("One.", "Two.") }),
      frames.message("Sunny."),
    ];
    const [reasoning, said] = items.map(frames.eventsOf);
    const mixed = [...reasoning.slice(0, 3), ...said, ...reasoning.slice(3)];
    const { callsign } = await startResponses([[frames.CREATED, ...mixed, frames.terminal(items)]]);

    const { content } = await createMessage(callsign, { stream, ...THINKING });
    expect(content).toEqual([thought("One.\n\nTwo."), text("Sunny.")]);
  });

  it("is served by the demo model", async () => {
    const reply = await createMessage(await startCallsign(), { model: "demo", stream, ...TOOLS });
    expect(reply.content).toEqual([called("Paris")]);
    expect(reply.usage.input_tokens).toBeGreaterThan(0);
  });
});

describe("a stream", () => {
  /** Starts a stream, and returns a function that gives the text which has arrived so far. */
  async function open({ url }, body) {
    const reply = await fetch(`${url}/v1/messages`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({
        model: "test-model",
        max_tokens: 99,
        messages: [{ role: "user", content: "Hi" }],
        stream: true,
        ...body,
      }),
    });
    let received = "";
    const write = (piece) => {
      received += piece;
    };
    const pieces = reply.body.pipeThrough(new TextDecoderStream());
    pieces.pipeTo(new WritableStream({ write })).catch(() => {});
    return () => received;
  }

  it("begins with an estimate of the prompt, and ends with the true count", async () => {
    const { callsign } = await startWithEngine([textReply()]);
    const { events } = await attemptMessage(callsign, { stream: true, system: "x".repeat(4000) });
    expect(events[0].message.usage.input_tokens).toBe(1005);
    expect(events.at(-2).usage.input_tokens).toBe(10);
  });

  it("sends text at once, and a call only when the run has ended", async () => {
    const answer = held([say("Looking."), ...callReply("Oslo").slice(0, -3)], finish("tool_calls"));
    const received = await open((await startWithEngine([answer])).callsign, TOOLS);

    await vi.waitFor(() => expect(received()).toContain("Looking."));
    expect(received()).not.toContain("tool_use");
    answer.release();
    await vi.waitFor(() => expect(received()).toContain("Oslo"));
  });

  describe("under `stream_arguments`", () => {
    const upstream = { stream_arguments: true };
    const pieces = [
      fragment({ index: 0, id: "a", name: "get_weather", args: '{"city":' }),
      ...['"Os', 'lo"}', "\n"].map((args) => fragment({ index: 0, args })),
    ];

    it.each([
      ["tool_calls", [{ city: "Oslo" }]],
      ["length", []],
    ])("sends after the finish reason %s the inputs %j", async (reason, inputs) => {
      const { callsign } = await startWithEngine([[...pieces, ...finish(reason)]], { upstream });
      const { content } = await createMessage(callsign, { stream: true, ...TOOLS });
      expect(content.map(({ input }) => input)).toEqual(inputs);
    });
  });

  it.each([true, false])("keeps the digits of a large integer (stream: %s)", async (stream) => {
    const args = '{"id":1234567890123456789}';
    const call = fragment({ index: 0, id: "a", name: "get_weather", args });
    const { callsign } = await startWithEngine([[call, ...finish("tool_calls")]]);
    expect((await attemptMessage(callsign, { stream, ...TOOLS })).text).toContain(
      ":1234567890123456789}",
    );
  });

  it("is kept alive while the engine is silent", async () => {
    const routerOptions = { statusWaitMs: 10, keepaliveMs: 10 };
    const received = await open((await startWithEngine([held([])], { routerOptions })).callsign);
    await vi.waitFor(() => expect(received()).toMatch(/^event: message_start.*event: ping/s));
  });

  it("is kept alive while the model reasons unseen", async () => {
    function reasonsForEver(response) {
      const timer = setInterval(() => response.write(toSse([think("Hm.")])), 2);
      response.on("close", () => clearInterval(timer));
    }
    const routerOptions = { keepaliveMs: 200 };
    const { callsign } = await startWithEngine([reasonsForEver], { routerOptions });
    const received = await open(callsign);

    await vi.waitFor(() => expect(received()).toContain("event: ping"));
    expect(received()).not.toContain("Hm.");
  });

  const placeholder = { type: "thinking", thinking: "", signature: "" };
  const OMITTED = { thinking: { type: "adaptive", display: "omitted" } };
  const CALL = callReply("Oslo").slice(0, -3);

  it.each([
    ["in text", {}, [say("Sun")], textReply("ny."), [text("Sunny.")]],
    ["in unseen reasoning", OMITTED, [think("Hm.")], textReply(), [thought(""), text("Sunny.")]],
    ["before text", TOOLS, [], textReply(), [placeholder, text("Sunny.")]],
    ["in a call", TOOLS, CALL, finish("tool_calls"), [placeholder, called("Oslo")]],
    ["in a call that is then cut", TOOLS, CALL, finish("length"), [placeholder]],
  ])("that stays silent %s gets empty deltas too", async (_, body, first, rest, content) => {
    const answer = held(first, rest);
    const routerOptions = { statusWaitMs: 5, keepaliveMs: 5 };
    const received = await open(
      (await startWithEngine([answer], { routerOptions })).callsign,
      body,
    );

    const twoEmptyDeltas = /(_delta","(text|thinking)":""}.*){2}/s;
    await vi.waitFor(() => expect(received()).toMatch(twoEmptyDeltas), 10_000);
    answer.release();
    await vi.waitFor(() => expect(received()).toContain("message_stop"), 10_000);

    const { content: blocks } = messageOf(expectSoundStream(received(), "/v1/messages"));
    // On a busy machine, the wait for the engine's first frame can add a placeholder at the start.
    expect(blocks.slice(-content.length)).toEqual(content);
    expect(blocks.slice(0, -content.length)).toEqual(
      blocks.length > content.length ? [placeholder] : [],
    );
  });

  it("that shows no thinking gets only pings before its first block", async () => {
    const routerOptions = { statusWaitMs: 5, keepaliveMs: 5 };
    const received = await open((await startWithEngine([held([])], { routerOptions })).callsign);

    await vi.waitFor(
      () => expect(received().split("event: ping").length).toBeGreaterThan(20),
      10_000,
    );
    expect(received()).not.toContain("content_block");
  });

  it("that fails midway ends with an error, and releases no call", async () => {
    const broken = [say("Looking."), ...callsReply(["get_weather"]).slice(0, 1)];
    const { callsign } = await startWithEngine([broken]);
    const { events, message, error } = await attemptMessage(callsign, { stream: true, ...TOOLS });

    expect([error.type, message.stop_reason]).toEqual(["api_error", null]);
    expect(typesOf(message.content)).toEqual(["text"]);
    expect(typesOf(events)).not.toContain("message_stop");
  });
});
