import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { fragment, say } from "../support/chat-frames.ts";
import { status } from "../support/engine.ts";
import { callsOf, tool } from "../support/items.ts";
import { CUT, streamOf, terminal, weatherCall } from "../support/responses-frames.ts";
import { CLIENTS, responseTo, startResponses } from "../support/responses-upstream.ts";

const RM = tool("rm", { path: { type: "string" } });
const WHOLE = '{"path":"/home/me/project/build/tmp"}';
/** What vLLM's parser makes of the same call when the limit comes after its first slash. */
const CLOSED_BY_PARSER = '{"path":"/"}';

function chatReply(finish_reason, ...calls) {
  return [
    ...calls.map((args, index) => fragment({ index, id: `c${index}`, name: "rm", args })),
    { choices: [{ delta: {}, finish_reason }] },
    { choices: [], usage: { prompt_tokens: 2025, completion_tokens: 23, total_tokens: 2048 } },
    "[DONE]",
  ];
}

function responsesReply(fields, ...calls) {
  const items = calls.map((text, at) => weatherCall(`${at}`, { name: "rm", arguments: text }));
  const usage = { input_tokens: 2025, output_tokens: 23 };
  return [...streamOf(...items), terminal(items, { usage, ...fields })];
}

const statusesOf = (response) => callsOf(response).map((call) => call.status);

const WAYS = [
  ["a cut that it reports", { reports: true }],
  ["the client's limit", { request: { max_output_tokens: 23 } }],
  ["the configured limit", { upstream: { body: { max_tokens: 23 } } }],
  [
    "the client's limit, under another name",
    {
      request: { max_output_tokens: 23 },
      upstream: { fields: { max_tokens: "max_new_tokens", max_output_tokens: "max_new_tokens" } },
    },
  ],
  [
    "the client's limit, beside a configured one",
    { request: { max_output_tokens: 23 }, upstream: { body: { max_completion_tokens: 4096 } } },
  ],
  [
    "the configured limit, under another name",
    { upstream: { fields: { max_tokens: "max_new_tokens" }, body: { max_new_tokens: 23 } } },
  ],
  ["the window that the engine lists", { window: 2048 }],
  ["the configured window", { window: 4096, upstream: { context_window: 2048 } }],
];

describe.each(["chat", "responses"])("on a %s upstream", (protocol) => {
  async function start({ reports, window, upstream }, ...calls) {
    const reply =
      protocol === "chat"
        ? chatReply(reports ? "length" : "tool_calls", ...calls)
        : responsesReply(reports ? CUT : {}, ...calls);
    const started = await startWithEngine([reply], { upstream: { protocol, ...upstream } });
    started.engine.list({ id: "served-name", max_model_len: window });
    return started.callsign;
  }

  it.each(WAYS)("the last call is never done after %s, though its JSON parses", async (_, way) => {
    const callsign = await start(way, WHOLE, CLOSED_BY_PARSER);
    const { events, response } = await callsign.stream({
      input: "Go",
      tools: [RM],
      ...way.request,
    });
    const done = events.filter(({ type }) => type.endsWith(".done"));

    expect(response.incomplete_details).toEqual({ reason: "max_output_tokens" });
    expect(statusesOf(response)).toEqual(["completed", "incomplete"]);
    expect(done.map(({ output_index }) => output_index)).toEqual([0, 0]);
  });

  it.each([2047, 2049, undefined])("a reply is whole beside a window of %s", async (window) => {
    const callsign = await start({ window }, WHOLE);
    const response = await callsign.create({ input: "Go", tools: [RM] });
    expect([response.status, ...statusesOf(response)]).toEqual(["completed", "completed"]);
  });

  it("a whole call is done when the cut fell in a later one that was suppressed", async () => {
    const callsign = await start({ reports: true }, WHOLE, CLOSED_BY_PARSER);
    const response = await callsign.create({
      input: "Go",
      tools: [RM],
      parallel_tool_calls: false,
    });
    expect([response.status, ...statusesOf(response)]).toEqual(["incomplete", "completed"]);
  });
});

describe.each(CLIENTS)("for a $client client", ({ stream }) => {
  it("a lowered call that was cut is not done", async () => {
    const frames = chatReply("length", '{"input":"rm -r /"}');
    const { callsign } = await startWithEngine([frames]);
    const tools = [{ type: "custom", name: "rm" }];

    expect((await responseTo(callsign, { input: "Go", tools, stream })).output).toMatchObject([
      { type: "custom_tool_call", status: "incomplete" },
    ]);
  });

  it.each([
    [
      { type: "custom", name: "sh" },
      { type: "custom_tool_call", name: "sh", input: "rm -r /" },
    ],
    [{ type: "shell" }, { type: "shell_call", action: { commands: ["rm -r /"] } }],
  ])("a native call of %j that was cut is not done", async (offered, fields) => {
    const item = { id: "x_up", call_id: "call_up", status: "completed", ...fields };
    const { callsign } = await startResponses([[...streamOf(item), terminal([item], CUT)]], {
      upstream: { native_tools: true },
    });

    const response = await responseTo(callsign, { input: "Go", tools: [offered], stream });
    expect(response.output).toMatchObject([{ type: item.type, status: "incomplete" }]);
  });
});

it.each([
  [{ stop_reason: "home" }, "incomplete"],
  [{ matched_stop: "home" }, "incomplete"],
  [{ stop_reason: "</tool_call>" }, "completed"],
  [{ stop_reason: 151_645 }, "completed"],
])("with the client's stop string 'home', a call that ends with %j is %s", async (told, result) => {
  const [call, , ...rest] = chatReply("tool_calls", CLOSED_BY_PARSER);
  const ending = { choices: [{ delta: {}, finish_reason: "tool_calls", ...told }] };
  const { callsign, engine } = await startWithEngine([[call, ending, ...rest]]);
  engine.list();

  const response = await callsign.create({ input: "Go", tools: [RM], stop: ["home"] });
  expect([response.status, ...statusesOf(response)]).toEqual([result, result]);
});

describe("a stop string", () => {
  const stopped = { choices: [{ delta: {}, finish_reason: "stop", stop_reason: "home" }] };

  it("from the configuration cuts a call too", async () => {
    const [call, , ...rest] = chatReply("tool_calls", CLOSED_BY_PARSER);
    const upstream = { body: { stop: "home" }, context_window: 4096 };
    const { callsign } = await startWithEngine([[call, stopped, ...rest]], { upstream });
    expect(statusesOf(await callsign.create({ input: "Go", tools: [RM] }))).toEqual(["incomplete"]);
  });

  it("is not sent to a Responses upstream together with tools", async () => {
    const { callsign, engine } = await startResponses([responsesReply({}, WHOLE)]);
    await callsign.create({ input: "Go", tools: [RM], stop: ["home"] });
    expect(engine.requests[0].body).not.toHaveProperty("stop");
  });

  it.each([{ stop: "home" }, { max_output_tokens: 23 }])(
    "or a limit, as in %j, makes an answer in unfinished JSON incomplete",
    async (request) => {
      const [, ...rest] = chatReply("stop");
      const { callsign } = await startWithEngine([[say('{"path":"/'), stopped, ...rest]]);
      const text = { format: { type: "json_object" } };
      expect((await callsign.create({ input: "Go", text, ...request })).status).toBe("incomplete");
    },
  );
});

describe("the window", () => {
  const gets = (engine) => engine.requests.filter(({ method }) => method === "GET");

  it("is asked for once, and an engine that cannot tell it loses no turn", async () => {
    const calls = chatReply("tool_calls", WHOLE);
    const { callsign, engine } = await startWithEngine([calls, status(500, "No list."), calls]);

    for (const input of ["One", "Two", "Three"]) {
      expect((await callsign.create({ input, tools: [RM] })).status).toBe("completed");
    }
    expect(gets(engine)).toHaveLength(1);
  });

  it.each([
    ["came before the engine was ready", 503, {}],
    ["came with another caller's bad key", 401, { forward_key: true }],
  ])("is asked for again when a listing %s", async (_, code, upstream) => {
    const { callsign, engine } = await startWithEngine([status(code, "No.")], { upstream });
    await callsign.withKey("bad-key-22").request("GET", "/v1/models");
    engine.list({ id: "test-model", max_model_len: 2048 });
    engine.answer(chatReply("tool_calls", CLOSED_BY_PARSER));

    const response = await callsign.withKey("good-key-1").create({ input: "Go", tools: [RM] });
    expect(statusesOf(response)).toEqual(["incomplete"]);
  });

  it("is not asked for after a Chat reply that is only text", async () => {
    const { callsign, engine } = await startWithEngine([[say("Hi"), ...chatReply("stop")]]);
    await callsign.create({ input: "Hi" });
    expect(gets(engine)).toEqual([]);
  });
});
