import { describe, expect, it } from "vitest";
import { BACKENDS, inOrder } from "../support/backends.ts";
import { startWithEngine } from "../support/callsign.ts";
import { callsReply, textReply } from "../support/chat-frames.ts";
import { startEngine, status } from "../support/engine.ts";
import { HISTORIES } from "../support/histories.ts";
import { tool, typesOf, user } from "../support/items.ts";
import { offeredBy } from "../support/mcp-server.ts";
import { message, replyOf, weatherCall } from "../support/responses-frames.ts";

/** An MCP server with tools of these names. Each answers "NAME ran". */
async function startServer(...names) {
  const { url } = await startEngine((response, { id, method, params } = {}) => {
    if (id === undefined) return status(method ? 202 : 405, "")(response);
    const { protocolVersion, name } = params ?? {};
    const result = {
      initialize: { protocolVersion, capabilities: {}, serverInfo: { name: "m", version: "1" } },
      "tools/list": {
        tools: names.map((each) => ({ name: each, inputSchema: { type: "object" } })),
      },
      "tools/call": { content: [{ type: "text", text: `${name} ran` }] },
    }[method];
    status(200, { jsonrpc: "2.0", id, result })(response);
  });
  return { url };
}

const mcpTool = (server_label) => ({ type: "mcp", server_label, require_approval: "never" });
const SEARCH = { type: "web_search" };

async function settings() {
  const servers = {
    a: await startServer("b__c", "_d", "find"),
    a__b: await startServer("c"),
    a_: await startServer("d"),
  };
  return { mcp: { servers, web_search: { server: "a", tool: "find" } } };
}

describe.each(BACKENDS)("on $backend", ({ backend, start, says, calls, promptOf }) => {
  it("a client's web_search and the hosted one are each called by their own name", async () => {
    const { callsign, engine } = await start([says()], await settings());
    const tools = [tool("web_search"), SEARCH];
    await callsign.create({ input: "Go", tools });
    const shown = engine.promptText ?? JSON.stringify(engine.lastBody.tools);
    const [hosted] = /web_search_[0-9a-f]{8}/.exec(shown);

    engine.answer(calls(hosted, { query: "tea" }), calls("web_search"));
    const { response } = await callsign.stream({ input: "Go", tools });
    expect(response.output).toMatchObject([
      { type: "web_search_call", status: "completed" },
      { type: "function_call", name: "web_search" },
      // Gemini signs its calls, and an empty reasoning item carries those signatures.
      ...(backend === "gemini" ? [{ type: "reasoning", content: [] }] : []),
    ]);
    expect(promptOf(engine)).toMatch(inOrder("Go", hosted, "find ran"));
  });
});

describe.each(HISTORIES)("in $history", ({ begin }) => {
  it.each([
    ["a__b", "c"],
    ["a_", "d"],
  ])("server %s keeps its tool %s apart from those of server a", async (label, name) => {
    const { callsign, engine } = await startWithEngine([textReply()], await settings());
    const turn = await begin(callsign);
    const tools = [mcpTool(label), mcpTool("a")];
    await turn({ input: [user("Hi")], tools });
    const offered = offeredBy(engine.requests.at(-1));
    expect(offered.slice(1)).toEqual(["mcp__a__b__c", "mcp__a___d", "mcp__a__find"]);

    engine.answer(callsReply([offered[0]]), textReply());
    const { output } = await turn({ input: [user("Go")], tools });
    expect(output[0]).toMatchObject({ server_label: label, name, output: `${name} ran` });

    await turn({ input: [user("More")], tools });
    const past = engine.lastBody.messages.flatMap(({ tool_calls }) => tool_calls ?? []);
    expect(past.map((call) => call.function.name)).toEqual([offered[0]]);
    expect(offeredBy(engine.requests.at(-1))).toEqual(offered);
  });
});

describe("a client's tool keeps a name that a hosted tool would have had", () => {
  const NAME = "mcp__a__b__c";
  const loaded = { type: "additional_tools", role: "developer", tools: [tool(NAME)] };

  it.each([
    ["a function", { tools: [tool(NAME)] }, "function_call"],
    ["a custom tool", { tools: [{ type: "custom", name: NAME }] }, "custom_tool_call"],
    ["a tool that an item loads", { input: [loaded] }, "function_call"],
  ])("when it is %s", async (_, { tools = [], input = [] }, type) => {
    const answers = [callsReply([NAME, { input: "x" }])];
    const { callsign, engine } = await startWithEngine(answers, await settings());
    const { output } = await callsign.create({
      input: [...input, user("Go")],
      tools: [...tools, mcpTool("a__b")],
    });

    expect(typesOf(output)).toEqual(["mcp_list_tools", type]);
    expect(offeredBy(engine.requests[0]).toSorted()).toEqual([
      NAME,
      expect.stringMatching(/^mcp__a__b__c_\w{8}$/),
    ]);
  });

  it.each([
    [SEARCH, /^web_search_\w{8}$/],
    [{ type: "function", name: "web_search" }, /^web_search$/],
  ])("and tool_choice %j offers only the one that it means", async (tool_choice, name) => {
    const { callsign, engine } = await startWithEngine([textReply()], await settings());
    await callsign.attempt({ input: "Go", tools: [tool("web_search"), SEARCH], tool_choice });
    expect(offeredBy(engine.requests[0])).toEqual([expect.stringMatching(name)]);
  });
});

it("the model is asked again after a tool search that the upstream ran beside an MCP call", async () => {
  const ran = { call_id: null, execution: "server", status: "completed" };
  const first = replyOf(
    { type: "tool_search_call", id: "ts_up", arguments: {}, ...ran },
    { type: "tool_search_output", id: "tso_up", tools: [], ...ran },
    weatherCall("a", { name: "mcp__a__find", arguments: "{}" }),
  );
  const { callsign } = await startWithEngine([first, replyOf(message("Found."))], {
    upstream: { protocol: "responses", native_tools: true, context_window: 8192 },
    ...(await settings()),
  });

  const response = await callsign.create({
    input: "Go",
    tools: [{ type: "tool_search" }, mcpTool("a")],
  });
  expect(typesOf(response.output).slice(-2)).toEqual(["mcp_call", "message"]);
});

it("a search that the upstream runs is no longer forced once an approved call has run", async () => {
  const first = replyOf(weatherCall("a", { name: "mcp__a__find", arguments: "{}" }));
  const { callsign } = await startWithEngine([first, replyOf(message("Found."))], {
    upstream: { protocol: "responses", context_window: 8192 },
    mcp: { servers: { a: await startServer("find") } },
  });
  const tools = [{ type: "mcp", server_label: "a" }, SEARCH];
  const asked = await callsign.create({ input: "Go", tools });

  const approval = {
    type: "mcp_approval_response",
    approval_request_id: asked.output.at(-1).id,
    approve: true,
  };
  const request = { previous_response_id: asked.id, input: [approval], tools, tool_choice: SEARCH };
  expect((await callsign.create(request)).status).toBe("completed");
});
