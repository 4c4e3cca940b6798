import { describe, expect, it } from "vitest";
import { converse, startWatched } from "../api/watched.ts";
import { startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { temporaryDatabase } from "../support/database.ts";
import { output, user } from "../support/items.ts";

const times = (length, make) => Array.from({ length }, (_, at) => make(at));
const fields = (count) => Object.fromEntries(times(count, (at) => [`field_${at}`, at]));
const nested = (depth) => `{"a":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`;
const dense = (values) => JSON.stringify({ a: Array(values).fill(0) });

const call = (text, call_id = "call_1") => ({
  type: "function_call",
  call_id,
  name: "f",
  arguments: text,
});
const answered = (text, id = "call_1") => [call(text, id), output(id)];
const argumentsIn = ({ lastBody }) =>
  lastBody.messages.flatMap(({ tool_calls = [] }) =>
    tool_calls.map((each) => each.function.arguments),
  );

/** The same tools and the same parts of one message, in each API. */
const APIS = {
  responses: ({ tools, parts }) => ({
    tools: tools.map((tool) => ({ type: "function", ...tool })),
    input: [user(parts.map((part) => ({ type: "input_text", ...part })))],
  }),
  "chat/completions": ({ tools, parts }) => ({
    tools: tools.map((tool) => ({ type: "function", function: tool })),
    messages: [user(parts.map((part) => ({ type: "text", ...part })))],
  }),
  messages: ({ tools, parts }) => ({
    max_tokens: 9,
    tools: tools.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
    messages: [user(parts.map((part) => ({ type: "text", ...part })))],
  }),
};

const tool = (more, at = 0) => ({ name: `f${at}`, parameters: { type: "object", ...more } });

describe.each(Object.keys(APIS))("a request to %s", (path) => {
  it.each([
    ["tools", 20, (count) => ({ tools: times(count, (at) => tool({}, at)) })],
    ["option_values", 500, (count) => ({ tools: [tool({ examples: Array(count).fill(0) })] })],
    ["option_bytes", 5000, (count) => ({ tools: [tool({ title: "x".repeat(count) })] })],
    ["content_parts", 20, (count) => ({ parts: Array(count).fill({ text: "Hi" }) })],
    ["json_fields", 20_000, (count) => ({ tools: [tool(fields(count))] })],
  ])("is held to limits.%s", async (name, limit, make) => {
    const settings = { limits: { [name]: limit }, upstream: { chat_completions: "translate" } };
    const { callsign, engine } = await startWithEngine([textReply()], settings);
    const send = (count) => {
      const body = APIS[path]({ tools: [tool()], parts: [{ text: "Hi" }], ...make(count) });
      return callsign.request("POST", `/v1/${path}`, { model: "test-model", ...body });
    };

    const { status, error } = await send(limit + 1);
    expect([status, engine.requests]).toEqual([400, []]);
    expect(error.message).toContain(`limits.${name}`);
    expect((await send(limit * 0.8)).status).toBe(200);
  });
});

describe("the limit on tools", () => {
  const functions = (count, prefix) =>
    times(count, (at) => ({ type: "function", name: prefix + at }));

  it("counts those in a namespace, and those that a chain loads over several turns", async () => {
    const { callsign, refusedTurn } = await startWatched({ limits: { tools: 10 } });
    const tools = [{ type: "namespace", name: "all", tools: functions(10, "f") }];
    expect((await refusedTurn({ input: "Hi", tools })).message).toContain("limits.tools");

    const loading = (prefix) => [
      { type: "additional_tools", tools: functions(6, prefix) },
      user("Hi"),
    ];
    const { id } = await callsign.create({ input: loading("f") });
    const error = await refusedTurn({ previous_response_id: id, input: loading("g") });
    expect(error.message).toContain("limits.tools");
  });
});

describe("an item", () => {
  it("may not have hundreds of fields, wherever it is sent", async () => {
    const { callsign, refused, refusedTurn } = await startWatched();
    const items = [{ ...user("Hi"), ...fields(300) }];
    const append = `/v1/conversations/${await converse(callsign)}/items`;

    expect((await refusedTurn({ input: items })).message).toContain("more than 256 fields");
    expect((await refused("POST", append, { items })).message).toContain("more than 256 fields");
  });

  it("is named by its index when it is bad, far into a long list", async () => {
    const { refusedTurn } = await startWatched();
    const input = [...Array(5000).fill(user("Hi")), user(7)];
    expect((await refusedTurn({ input })).param).toBe("input[5000].content");
  });
});

describe("the JSON in a call's arguments", () => {
  const PAST_LIMITS = [
    ["json_depth", nested(20_000)],
    ["json_values", dense(2000)],
  ];
  const LIMITS = { json_values: 1000 };

  it.each(PAST_LIMITS)(
    "is refused past limits.%s, in a turn and in a conversation",
    async (name, text) => {
      const { callsign, refused, refusedTurn } = await startWatched({ limits: LIMITS });
      const append = `/v1/conversations/${await converse(callsign)}/items`;

      for (const error of [
        await refusedTurn({ input: answered(text) }),
        await refused("POST", append, { items: answered(text) }),
        await refused("POST", "/v1/conversations", { items: answered(text) }),
      ]) {
        expect(error.code).toBe("limit_exceeded");
        expect(error.message).toMatch(RegExp(`call_1.*limits.${name}`));
      }
    },
  );

  it.each(PAST_LIMITS)(
    "does not end a conversation that holds some past limits.%s",
    async (_, text) => {
      const db = temporaryDatabase();
      const before = await startWithEngine([], { db, limits: { json_depth: 100_000 } });
      const conversation = await converse(before.callsign, [user("Hi"), ...answered(text)]);
      await before.callsign.stop();

      const { callsign, engine } = await startWithEngine([textReply()], { db, limits: LIMITS });
      expect((await callsign.create({ conversation, input: "Go on" })).status).toBe("completed");
      expect(argumentsIn(engine).map(JSON.parse)).toEqual([
        { invalid_json: `${text.slice(0, 1000)}…` },
      ]);
      const { data } = await callsign.get(`/v1/conversations/${conversation}/items?order=asc`);
      expect(data[1].arguments).toBe(text);
    },
  );

  it("is taken if its brackets never close, as a model that was cut off leaves them", async () => {
    const { callsign, engine } = await startWithEngine([textReply()]);
    await callsign.create({ input: answered("[".repeat(500)) });
    expect(argumentsIn(engine).map(JSON.parse)).toEqual([{ invalid_json: "[".repeat(500) }]);
  });

  it("is shown as text once the calls before it have had too many values", async () => {
    const { callsign, engine } = await startWithEngine([textReply()], {
      limits: { option_values: 100 },
    });
    const texts = [dense(95), dense(50), dense(5)];
    await callsign.create({ input: texts.flatMap((text, at) => answered(text, `call_${at}`)) });
    expect(argumentsIn(engine)).toEqual(texts.with(1, JSON.stringify({ invalid_json: texts[1] })));
  });
});

describe("a function's output", () => {
  it("is text, however many brackets it holds", async () => {
    const { callsign, engine } = await startWithEngine([textReply()]);
    const text = nested(20_000);
    await callsign.create({ input: [call("{}"), { ...output("call_1"), output: text }] });
    expect(engine.lastBody.messages.at(-1).content).toBe(text);
  });
});
