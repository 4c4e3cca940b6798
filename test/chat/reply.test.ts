import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { callReply, delta, entry, finish, fragment, say, think } from "../support/chat-frames.ts";
import { raw, status, toSse } from "../support/engine.ts";
import { callsOf, signaturesOf, textOf, typesOf, WEATHER } from "../support/items.ts";

async function read(answer, request = {}) {
  const { callsign } = await startWithEngine([answer]);
  return callsign.stream({ input: "Hi", tools: [WEATHER], ...request });
}

const thinking = (text) => ({ type: "thinking", thinking: [{ type: "text", text }] });

describe("a Chat Completions reply", () => {
  it.each([
    ["reasoning_content", [think("h"), think("m")]],
    ["reasoning", [delta({ reasoning: "hm" })]],
    ["both fields at once", [delta({ reasoning: "hm", reasoning_content: "hm" })]],
    ["parts of content", [say([thinking("h")]), say([thinking("m")])]],
    ["pieces with empty text between", [think("h"), say(""), think("m")]],
  ])("gives one reasoning item for reasoning in %s", async (_, frames) => {
    const { response } = await read([...frames, say("Hi"), ...finish()]);

    expect(typesOf(response.output)).toEqual(["reasoning", "message"]);
    expect([textOf(response, "reasoning"), textOf(response)]).toEqual(["hm", "Hi"]);
  });

  it("makes no message of the blank lines around a call", async () => {
    const { response } = await read([say("\n\n"), ...callReply("Paris")]);
    expect(typesOf(response.output)).toEqual(["function_call"]);
  });

  it("streams a refusal as a refusal", async () => {
    const { response, events } = await read([delta({ refusal: "No." }), ...finish()]);

    expect(response.output[0].content).toEqual([{ type: "refusal", refusal: "No." }]);
    expect(typesOf(events)).toContain("response.refusal.delta");
  });

  it("keeps log probabilities, in the deltas and in the text", async () => {
    const chance = { token: "Hi", logprob: -0.5, bytes: [72, 105] };
    const logprobs = [{ ...chance, top_logprobs: [chance] }];
    const frame = { choices: [{ delta: { content: "Hi" }, logprobs: { content: logprobs } }] };
    const { response, events } = await read([frame, ...finish()], { top_logprobs: 1 });

    expect(response.output[0].content[0].logprobs).toEqual(logprobs);
    expect(events.find(({ type }) => type.endsWith("text.delta")).logprobs).toEqual(logprobs);
  });

  it("flattens a citation", async () => {
    const fields = { url: "https://example.invalid", title: "A", start_index: 0, end_index: 2 };
    const cited = delta({ annotations: [{ type: "url_citation", url_citation: fields }] });
    const { response } = await read([say("Hi"), cited, ...finish()]);
    expect(response.output[0].content[0].annotations).toEqual([
      { type: "url_citation", ...fields },
    ]);
  });

  it("reports usage with its details", async () => {
    const usage = {
      prompt_tokens: 10,
      completion_tokens: 7,
      prompt_tokens_details: { cached_tokens: 8 },
      completion_tokens_details: { reasoning_tokens: 3 },
    };
    const { response } = await read([say("Hi"), finish()[0], { choices: [], usage }]);

    expect(response.usage).toEqual({
      input_tokens: 10,
      input_tokens_details: { cached_tokens: 8, cache_write_tokens: 0 },
      output_tokens: 7,
      output_tokens_details: { reasoning_tokens: 3 },
      total_tokens: 17,
    });
  });

  it.each([
    [
      "the form before parallel calls",
      delta({ function_call: { name: "get_weather", arguments: "{}" } }),
    ],
    [
      "a whole message",
      { choices: [{ message: { tool_calls: [entry({ name: "get_weather", args: "{}" })] } }] },
    ],
  ])("gives a call that is streamed as %s", async (_, frame) => {
    expect(signaturesOf((await read([frame, ...finish()])).response)).toEqual(["get_weather({})"]);
  });

  it("takes from a closing message the calls that no delta had", async () => {
    const message = { content: "Hi", tool_calls: [entry({ name: "get_weather", args: "{}" })] };
    const { response } = await read([
      say("Hi"),
      { choices: [{ delta: {}, message }] },
      ...finish(),
    ]);
    expect([textOf(response), signaturesOf(response)]).toEqual(["Hi", ["get_weather({})"]]);
  });

  it("is finished though a blank line follows its finish", async () => {
    const { response } = await read([...callReply("Paris").slice(0, -1), say("\n"), "[DONE]"]);
    expect([response.status, typesOf(response.output)]).toEqual(["completed", ["function_call"]]);
  });

  it("does not repeat a whole message that follows its deltas", async () => {
    const whole = { choices: [{ message: { content: "Hi" } }] };
    expect(textOf((await read([say("Hi"), whole, ...finish()])).response)).toBe("Hi");
  });

  it("becomes a stream even when it comes whole", async () => {
    const tool_calls = ["{}", "{}"].map((args) => entry({ index: 0, name: "get_weather", args }));
    const message = { content: "Hi", reasoning_content: "hm", tool_calls };
    const { response } = await read(status(200, { choices: [{ message }] }));

    expect(typesOf(response.output).slice(0, 2)).toEqual(["reasoning", "message"]);
    expect(signaturesOf(response)).toEqual(["get_weather({})", "get_weather({})"]);
  });

  it.each([
    ["comments", (sse) => sse.replaceAll("data:", ": wait\n\ndata:")],
    ["CRLF", (sse) => sse.replaceAll("\n", "\r\n")],
    ["a byte order mark", (sse) => `\uFEFF${sse}`],
    ["no space after the colon", (sse) => sse.replaceAll("data: ", "data:")],
    ["no last blank line", (sse) => sse.trimEnd()],
  ])("is read through %s", async (_, change) => {
    const { response } = await read(raw(change(toSse([say("Hi"), finish()[0]]))));
    expect([response.status, textOf(response)]).toEqual(["completed", "Hi"]);
  });
});

describe("a Chat Completions reply that was cut", () => {
  const half = fragment({ index: 0, id: "a", name: "get_weather", args: '{"city":"Par' });

  it.each([
    ["length", "max_output_tokens"],
    ["content_filter", "content_filter"],
  ])("by %s is incomplete", async (finishReason, reason) => {
    const { response } = await read([say("It is"), ...finish(finishReason)]);

    expect(response).toMatchObject({ status: "incomplete", incomplete_details: { reason } });
    expect(response.output[0].status).toBe("incomplete");
  });

  it.each(["length", "tool_calls", "stop"])(
    "inside a call at the token limit never releases it, though the engine says %s",
    async (finishReason) => {
      const { response, events } = await read([half, ...finish(finishReason, 20)], {
        max_output_tokens: 20,
      });

      expect(response.incomplete_details).toEqual({ reason: "max_output_tokens" });
      expect(callsOf(response)).toMatchObject([
        { status: "incomplete", arguments: '{"city":"Par' },
      ]);
      expect(typesOf(events)).not.toContain("response.function_call_arguments.done");
    },
  );

  const whole = fragment({ index: 0, id: "a", name: "get_weather", args: "{}" });

  it.each([
    ["says so", [half, ...finish("length", 20)], {}],
    ["hides it at the limit", [whole, ...finish("tool_calls", 20)], { cut_unreported: 1 }],
    ["hides it inside a call", [half, ...finish("tool_calls", 20)], { cut_unreported: 1 }],
    ["hides it past the limit", [half, ...finish("tool_calls", 21)], { cut_unreported: 1 }],
  ])("counts a repair only if it was hidden, when the engine %s", async (_, frames, repairs) => {
    const { callsign } = await startWithEngine([frames]);
    const response = await callsign.create({
      input: "Hi",
      tools: [WEATHER],
      max_output_tokens: 20,
    });

    expect(response.incomplete_details).toEqual({ reason: "max_output_tokens" });
    expect(await callsign.repairs()).toEqual(repairs);
  });

  it.each(["", "{}"])("after a call's opening %j does not release it", async (args) => {
    const header = fragment({ index: 0, id: "a", name: "get_weather", args });
    const { response } = await read([header, ...finish("length")]);
    expect(callsOf(response)).toMatchObject([{ status: "incomplete", arguments: args }]);
  });

  it("leaves a call that needs no output, and that the model is not shown again", async () => {
    const answers = [[half, ...finish("length")], callReply("Paris")];
    const { callsign, engine } = await startWithEngine(answers);
    const cut = await callsign.create({ input: "Hi", tools: [WEATHER] });

    await callsign.create({ previous_response_id: cut.id, input: "Again" });
    expect(engine.lastBody.messages.map(({ role }) => role)).toEqual(["user", "user"]);
  });

  it("fails when a call's JSON is broken and no limit explains it", async () => {
    const { response, events } = await read([half, ...finish("tool_calls")]);

    expect(response.error.code).toBe("invalid_tool_call");
    expect(typesOf(events).filter((type) => type.endsWith(".done"))).toEqual([]);
  });
});
