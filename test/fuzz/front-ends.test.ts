import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { attemptChat, CHAT_WEATHER } from "../support/chat-completions.ts";
import { finish, fragment, say, think } from "../support/chat-frames.ts";
import { callsOf, textOf, WEATHER } from "../support/items.ts";
import { attemptMessage, WEATHER_TOOL } from "../support/messages.ts";
import { chunking, cut, mutated, runs, textFrom } from "./arbitraries.ts";

const LEAKED = '<tool_call>{"name":"get_weather","arguments":{"city":"Bern"}}</tool_call>';
const words = textFrom(["Sunny", " ", "\n", "é🌞", '"', "<tool", "```"], 4);

const step = fc.oneof(
  fc.record({ text: fc.oneof(words, fc.constant(LEAKED)) }),
  fc.record({ thought: words }),
  fc.record({
    name: fc.constantFrom("get_weather", "functions.get_weather", "unknown"),
    args: fc.constantFrom(
      '{"city":"Oslo"}',
      '{"city":"Rome"}',
      "{}",
      "",
      '{"city":"Oslo",}',
      '{"city":"Os',
      '{"city":5}',
    ),
  }),
);

const ending = fc.oneof(
  { weight: 3, arbitrary: fc.constantFrom(finish("stop"), finish("tool_calls")) },
  {
    weight: 1,
    arbitrary: fc.constantFrom(finish("length"), finish("content_filter"), finish("abort")),
  },
  { weight: 1, arbitrary: fc.constantFrom([], [{ error: { message: "Out of memory" } }]) },
);

function framesOf(steps, lengths) {
  return steps.flatMap(({ text, thought, name, args }, at) => {
    if (text !== undefined) return cut([...text], lengths).map((piece) => say(piece.join("")));
    if (thought !== undefined) return [think(thought)];
    const index = steps.slice(0, at).filter((each) => each.name).length;
    const pieces = cut(args, lengths).map((piece) => fragment({ index, args: piece }));
    return [fragment({ index, id: `id_${index}`, name, args: "" }), ...pieces];
  });
}

/** A client runs a call only if its arguments parse. */
function runnable(name, text) {
  try {
    return [[name, JSON.parse(text)]];
  } catch {
    return [];
  }
}

const FAILED = { ending: "failed" };

/** Each asks through one front end, and gives the text, the calls and the ending that a client has. */
const FRONT_ENDS = {
  async responses(callsign, stream) {
    const reply = await callsign.attempt({ input: "Hi", tools: [WEATHER], store: false, stream });
    const response = reply.response ?? reply.body;
    if (reply.error || response.status === "failed") return FAILED;

    const calls = callsOf(response)
      .filter(({ status }) => status === "completed")
      .flatMap((call) => runnable(call.name, call.arguments));
    const whole = calls.length > 0 ? "calls" : "answer";
    const cutBy = response.incomplete_details?.reason === "content_filter" ? "filter" : "cut";
    const [text, thought] = [textOf(response), textOf(response, "reasoning")];
    return { text, thought, calls, ending: response.status === "completed" ? whole : cutBy };
  },

  async messages(callsign, stream) {
    const { error, message } = await attemptMessage(callsign, { tools: [WEATHER_TOOL], stream });
    if (error) return FAILED;

    const { content, stop_reason } = message;
    const joined = (field) => content.map((block) => block[field] ?? "").join("");
    const calls = content
      .filter(({ input }) => typeof input === "object")
      .map(({ name, input }) => [name, input]);
    const endings = { end_turn: "answer", tool_use: "calls", max_tokens: "cut", refusal: "filter" };
    return {
      text: joined("text"),
      thought: joined("thinking"),
      calls,
      ending: endings[stop_reason],
    };
  },

  async chat(callsign, stream) {
    const { error, message, choice } = await attemptChat(callsign, { stream });
    if (error) return FAILED;

    const { content, reasoning_content: thought = "", tool_calls = [] } = message;
    const calls = tool_calls.flatMap(({ function: call }) => runnable(call.name, call.arguments));
    const endings = {
      stop: "answer",
      tool_calls: "calls",
      length: "cut",
      content_filter: "filter",
    };
    return { text: content ?? "", thought, calls, ending: endings[choice.finish_reason] };
  },
};

const failover = { retries: 0, breaker_failures: 1_000_000 };

// The client also holds every stream to the checker's rules for its API.
describe("one reply of an upstream", () => {
  it.each([{}, { stream_arguments: true }, { mend_calls: false }])(
    "gives the same text, calls and ending through all three front ends, with %j",
    async (upstream) => {
      const { callsign, engine } = await startWithEngine([], { failover, upstream });
      const seen = new Set();

      async function check(steps, last, lengths, stream) {
        engine.answer([say(""), ...framesOf(steps, lengths), ...last]);
        const expected = await FRONT_ENDS.responses(callsign, stream);
        expect(await FRONT_ENDS.messages(callsign, stream)).toEqual(expected);
        expect(await FRONT_ENDS.chat(callsign, stream)).toEqual(expected);
        seen.add(expected.ending);
      }
      const steps = fc.array(step, { maxLength: 4 });
      await fc.assert(fc.asyncProperty(steps, ending, chunking, fc.boolean(), check), runs(100));
      expect([...seen].sort()).toEqual(["answer", "calls", "cut", "failed", "filter"]);
    },
  );
});

describe("a damaged Chat Completions request", () => {
  it("is served or gets a 400 that names a field", async () => {
    const upstream = { chat_completions: "translate" };
    const { callsign } = await startWithEngine([[say("{}"), ...finish()]], { failover, upstream });
    const call = { id: "a", type: "function", function: { name: "get_weather", arguments: "{}" } };
    const body = {
      model: "test-model",
      messages: [
        { role: "user", content: [{ type: "text", text: "Hi" }] },
        { role: "assistant", reasoning_details: [{ data: "cs1.A" }], tool_calls: [call] },
        { role: "tool", tool_call_id: "a", content: "sunny" },
      ],
      tools: [CHAT_WEATHER],
      response_format: { type: "json_schema", json_schema: { name: "n", schema: {} } },
      stream_options: { include_usage: true },
    };

    async function check(sent) {
      const { status, error } = await callsign.request("POST", "/v1/chat/completions", sent);
      expect([200, 400]).toContain(status);
      if (error && !error.message.includes("body")) expect(error.param).toEqual(expect.any(String));
    }
    await fc.assert(fc.asyncProperty(mutated(body), check), runs(200));
  });
});
