import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { delta, finish, fragment, say, think } from "../support/chat-frames.ts";
import { status } from "../support/engine.ts";
import { callsOf, textOf, WEATHER } from "../support/items.ts";

const CALL = fragment({ index: 0, id: "c", name: "get_weather", args: '{"city":"Paris"}' });
const NEEDS_CITY = { ...WEATHER, parameters: { ...WEATHER.parameters, required: ["city"] } };
const USAGE = { choices: [], usage: { prompt_tokens: 100, completion_tokens: 20 } };
const ends = (finish_reason, rest) => ({ choices: [{ delta: {}, finish_reason, ...rest }] });

async function turnOn(frames, request = {}, window = undefined) {
  const { callsign, engine } = await startWithEngine([frames]);
  engine.list({ id: "test-model", max_model_len: window });
  const { response } = await callsign.stream({ input: "Hi", tools: [NEEDS_CITY], ...request });
  return { response, callsign };
}

describe("a finish_reason", () => {
  it.each(["stop", "STOP", "eos", "eos_token", "stop_sequence", "end_turn", "COMPLETE"])(
    "of %s is a success",
    async (reason) => {
      expect((await turnOn([say("Hi"), ...finish(reason)])).response.status).toBe("completed");
    },
  );

  it.each([
    ["repetition", "repetition"],
    ["refusal", "content_filter"],
    ["pause_turn", "pause_turn"],
    ["steered", "steered"],
    ["OTHER", "OTHER"],
    ["<b>Bearer sk-1</b>", "unknown"],
  ])("of %s is incomplete, as %s, and releases no call", async (given, reason) => {
    const { response } = await turnOn([say("Hi"), CALL, ...finish(given)]);

    expect(response).toMatchObject({ status: "incomplete", incomplete_details: { reason } });
    expect(callsOf(response)[0].status).toBe("incomplete");
  });

  it.each([
    ["a later stop", [ends("repetition"), ends("stop")], "incomplete"],
    ["more text and a stop", [ends("pending"), say("!"), ends("stop")], "completed"],
    ["the word null before a stop", [ends("null"), ends("stop")], "completed"],
    ["a provider's own cut", [ends("stop", { native_finish_reason: "MAX_TOKENS" })], "incomplete"],
    ["a provider's own success", [ends("stop", { native_finish_reason: "done" })], "completed"],
    [
      "a provider's own failure",
      [ends("stop", { native_finish_reason: "MALFORMED_FUNCTION_CALL" })],
      "failed",
    ],
  ])("with %s is judged as a whole", async (_, frames, expected) => {
    expect((await turnOn([say("Hi"), ...frames, "[DONE]"])).response.status).toBe(expected);
  });
});

it("an unknown finish_reason stands, though more text follows it", async () => {
  const { response } = await turnOn([say("a"), ends("repetition"), say("b"), USAGE, "[DONE]"]);
  expect(response.incomplete_details).toEqual({ reason: "repetition" });
});

it.each([
  [
    "running counts beside its last white space",
    [say("One:"), { ...USAGE, ...say("\n") }, "[DONE]"],
    {},
  ],
  [
    "unfinished JSON in a whole body",
    status(200, { choices: [{ message: { content: '{"a":"b' } }] }),
    { text: { format: { type: "json_object" } } },
  ],
])("a reply with no finish_reason fails for %s", async (_, reply, request) => {
  expect((await turnOn(reply, request)).response.status).toBe("failed");
});

describe("a reply without a finish_reason", () => {
  const JSON_ANSWER = { tools: [], text: { format: { type: "json_object" } } };

  it.each([
    ["text", say("Hi"), {}],
    ["a call", CALL, {}],
    ["a JSON answer", say('{"a":1}'), JSON_ANSWER],
  ])("is completed with %s, its counts and [DONE]", async (_, frame, request) => {
    const { response, callsign } = await turnOn([frame, USAGE, "[DONE]"], request);

    expect(response.status).toBe("completed");
    expect(await callsign.repairs()).toEqual({ finish_reason_missing: 1 });
  });

  it.each([
    ["the limit", { max_output_tokens: 20 }, undefined],
    ["the window", {}, 120],
  ])("is incomplete when its counts reach %s", async (_, request, window) => {
    const { response } = await turnOn([say("Hi"), USAGE, "[DONE]"], request, window);
    expect(response.incomplete_details).toEqual({ reason: "max_output_tokens" });
  });

  it("is incomplete when it came whole, and its counts reach the limit", async () => {
    const body = { ...USAGE, choices: [{ message: { content: "Hi" } }] };
    const { response } = await turnOn(status(200, body), { max_output_tokens: 20 });
    expect(response.status).toBe("incomplete");
  });

  const begun = (args) => fragment({ index: 0, id: "c", name: "get_weather", args });

  it.each([
    ["no counts", [say("Hi"), "[DONE]"]],
    ["no [DONE]", [say("Hi"), USAGE]],
    ["only running counts", [{ ...USAGE, ...say("Hi") }, "[DONE]"]],
    ["no output", [USAGE, "[DONE]"]],
    ["nothing but reasoning", [think("Hmm"), USAGE, "[DONE]"]],
    ["half a call", [begun('{"city":"Pa'), USAGE, "[DONE]"]],
    ["a call that lacks its arguments", [begun(""), USAGE, "[DONE]"]],
    ["half a JSON answer", [say('{"a":'), USAGE, "[DONE]"], JSON_ANSWER],
  ])("fails with %s", async (_, frames, request = {}) => {
    const { response } = await turnOn(frames, request);
    expect(response.error.message).toMatch(/before the model had finished/);
  });
});

describe("what stands beside the text", () => {
  it("citations that come before it are kept, in their order", async () => {
    const cite = (url) => delta({ annotations: [{ type: "url_citation", url_citation: { url } }] });
    const frames = [cite("a"), think("Hmm"), cite("b"), say("\n"), cite("c"), say("Hi"), cite("d")];
    const { response } = await turnOn([...frames, ...finish()]);

    expect(textOf(response)).toBe("\nHi");
    expect(response.output[1].content[0].annotations.map(({ url }) => url)).toEqual([..."abcd"]);
  });

  it("counts inside the choice are read, with cached tokens at their top", async () => {
    const usage = { prompt_tokens: 19, completion_tokens: 3, total_tokens: 22, cached_tokens: 16 };
    const { response } = await turnOn([say("Hi"), ends("stop", { usage }), "[DONE]"]);

    expect(response.usage).toMatchObject({
      total_tokens: 22,
      input_tokens_details: { cached_tokens: 16 },
    });
  });
});
