import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { callsReply, textReply } from "../support/chat-frames.ts";
import { toSse } from "../support/engine.ts";
import { call, output, tool, typesOf, user } from "../support/items.ts";
import { replyOf, weatherCall } from "../support/responses-frames.ts";

import { namesOffered, namespace, PATCH, SEARCH } from "./lowered-tools.ts";

describe("the names of lowered tools", () => {
  const long = "n".repeat(70);

  it("never collide, and each leads back to its own tool", async () => {
    const tools = [
      namespace("a", tool("b"), tool("c__d"), tool(`${long}1`), tool(`${long}2`)),
      namespace("a__c", tool("d")),
      namespace("x.y", tool("b")),
      { type: "shell" },
      tool("a__b"),
      tool("shell"),
    ];
    const callEach = (response, body) =>
      response.end(
        toSse(callsReply(...body.tools.map((each) => [each.function.name, { commands: ["ls"] }]))),
      );
    const { callsign, engine } = await startWithEngine([callEach]);
    const { response } = await callsign.stream({ input: "Hi", tools });

    expect(new Set(namesOffered(engine).filter((name) => /^[\w-]{1,64}$/.test(name))).size).toBe(9);
    expect(namesOffered(engine).slice(-2)).toEqual(["a__b", "shell"]);
    expect(response.output.map((item) => [item.namespace, item.name ?? item.type])).toEqual([
      ["a", "b"],
      ["a", "c__d"],
      ["a", `${long}1`],
      ["a", `${long}2`],
      ["a__c", "d"],
      ["x.y", "b"],
      [undefined, "shell_call"],
      [undefined, "a__b"],
      [undefined, "shell"],
    ]);
  });

  it.each([
    ["a function and a custom tool", [tool("patch"), PATCH]],
    ["two tools of a namespace", [namespace("a", tool("b"), tool("b"))]],
    ["a function and one in 'functions'", [tool("b"), namespace("functions", tool("b"))]],
  ])("are refused when %s share one", async (_, tools) => {
    const { callsign } = await startWithEngine();
    const { status, error } = await callsign.attempt({ input: "Hi", tools });
    expect([status, error.message]).toEqual([400, expect.stringContaining("Two tools are named")]);
  });

  it("may be dotted by the model, but a bare one is not sent into a namespace", async () => {
    const { callsign } = await startWithEngine([callsReply(["docs.find"], ["find"])]);
    const response = await callsign.create({
      input: "Hi",
      tools: [namespace("docs", tool("find"))],
    });

    expect(response.output.map((item) => [item.namespace, item.name])).toEqual([
      ["docs", "find"],
      [undefined, "find"],
    ]);
  });

  it("in history are valid, and not those of other tools, when their tools are gone", async () => {
    const { callsign, engine } = await startWithEngine([textReply()]);
    const calls = [
      { ...call("1", "{}", "b"), namespace: "a" },
      call("2", "{}", "get weather<|x|>"),
    ];
    await callsign.create({
      input: [user("Hi"), ...calls, output("1"), output("2")],
      tools: [tool("a__b")],
    });

    const names = engine.lastBody.messages[1].tool_calls.map((each) => each.function.name);
    expect(names.join(" ")).toMatch(/^a__b_\w{8} get_weather\w+$/);
  });
});

describe("tools that are loaded later", () => {
  it("come from an additional_tools item", async () => {
    const loaded = {
      type: "additional_tools",
      role: "developer",
      tools: [namespace("functions", PATCH)],
    };
    const { callsign, engine } = await startWithEngine([callsReply(["patch", { input: "x" }])]);
    const response = await callsign.create({
      input: [loaded, user("Hi")],
      tool_choice: "required",
    });

    expect(engine.lastBody.messages).toEqual([user("Hi")]);
    expect(typesOf(response.output)).toEqual(["custom_tool_call"]);
  });

  it("stay hidden until a search has found them, and are then offered once", async () => {
    const deferred = { ...tool("send"), defer_loading: true };
    const tools = [SEARCH, deferred];
    const { callsign, engine } = await startWithEngine([callsReply(["tool_search"]), textReply()]);
    const asked = await callsign.create({ input: "Hi", tools });
    expect(namesOffered(engine)).toEqual(["tool_search"]);

    const { call_id } = asked.output[0];
    const found = { type: "tool_search_output", call_id, execution: "client", tools: [deferred] };
    await callsign.create({ previous_response_id: asked.id, input: [found], tools });
    expect(namesOffered(engine)).toEqual(["tool_search", "send"]);
  });

  it("are all shown when the search is one that a provider would run", async () => {
    const tools = [{ type: "tool_search" }, { ...tool("send"), defer_loading: true }];
    const { callsign, engine } = await startWithEngine([textReply()]);
    const { headers } = await callsign.attempt({ input: "Hi", tools });

    expect(namesOffered(engine)).toEqual(["send"]);
    expect(headers.get("x-callsign-omitted-tools")).toBe("tool_search");
  });
});

describe("tool_choice among lowered tools", () => {
  const tools = [
    PATCH,
    { type: "shell" },
    namespace("a", tool("b"), tool("c")),
    namespace("z", tool("c")),
  ];

  it.each([
    [{ type: "custom", name: "patch" }, ["patch"]],
    [{ type: "shell" }, ["shell"]],
    [{ type: "function", name: "b" }, ["a__b"]],
    [{ type: "function", name: "c", namespace: "z" }, ["z__c"]],
    [{ type: "namespace", name: "a" }, ["a__b", "a__c"]],
  ])("%j offers and releases only %j", async (tool_choice, names) => {
    const all = ["patch", "shell", "a__b", "a__c", "z__c"];
    const reply = callsReply(...all.map((name) => [name, { input: "x", commands: ["ls"] }]));
    const { callsign, engine } = await startWithEngine([reply]);
    const { response } = await callsign.stream({ input: "Hi", tools, tool_choice });

    expect(namesOffered(engine)).toEqual(names);
    expect(response.output).toHaveLength(names.length);
  });

  it("is refused when a name alone could mean two tools", async () => {
    const { callsign } = await startWithEngine();
    const tool_choice = { type: "function", name: "c" };
    const { error } = await callsign.attempt({ input: "Hi", tools, tool_choice });
    expect(error.message).toContain("several namespaces");
  });
});

describe("a built-in tool's call with arguments that do not fit", () => {
  it("is read when one command stands for a list of one", async () => {
    const { callsign } = await startWithEngine([callsReply(["shell", { commands: "ls" }])]);
    const response = await callsign.create({ input: "Hi", tools: [{ type: "shell" }] });
    expect(response.output[0].action.commands).toEqual(["ls"]);
  });

  it("is tried again, and never released", async () => {
    const { callsign, engine } = await startWithEngine([callsReply(["shell", { commands: 7 }])]);
    const { response } = await callsign.stream({ input: "Hi", tools: [{ type: "shell" }] });

    expect([response.error.code, response.output]).toEqual(["invalid_tool_call", []]);
    expect(engine.requests).toHaveLength(3);
  });
});

describe("a Responses upstream", () => {
  it("is not offered a hosted tool with a field that it refuses", async () => {
    const upstream = { protocol: "responses", profile: "xai" };
    const { callsign, engine } = await startWithEngine([replyOf()], { upstream });
    const tools = [{ type: "web_search", external_web_access: false }, { type: "x_search" }];
    const { headers } = await callsign.attempt({ input: "Hi", tools });

    expect(typesOf(engine.lastBody.tools)).toEqual(["x_search"]);
    expect(headers.get("x-callsign-omitted-tools")).toBe("web_search");
  });

  const tools = [PATCH, namespace("docs", tool("find")), { type: "web_search" }];

  it.each([
    ["openai", ["custom", "namespace", "web_search"], { name: "find", namespace: "docs" }],
    ["xai", ["function", "function", "web_search"], { name: "docs__find" }],
    ["vllm", ["function", "function"], { name: "docs__find" }],
  ])("with the %s profile is offered %j", async (profile, types, named) => {
    const upstream = { protocol: "responses", profile };
    const { callsign, engine } = await startWithEngine([replyOf(weatherCall("Paris", named))], {
      upstream,
    });
    const { response } = await callsign.stream({ input: "Hi", tools });

    expect(typesOf(engine.lastBody.tools)).toEqual(types);
    expect(response.output).toMatchObject([{ name: "find", namespace: "docs" }]);
  });
});
