import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { callsReply, finish, fragment, textReply } from "../support/chat-frames.ts";
import { held } from "../support/engine.ts";
import { tool, user } from "../support/items.ts";

import { namesOffered, namespace, offered, PATCH, SEARCH } from "./lowered-tools.ts";

const SHELL_RESULT = [{ stdout: "a.txt", stderr: "", outcome: { type: "exit", exit_code: 0 } }];
const OPERATION = { type: "update_file", path: "a.txt", diff: "@@\n-a\n+b\n" };

const KINDS = [
  {
    tool: PATCH,
    called: ["patch", { input: 'a "b"\n🌞' }],
    item: { type: "custom_tool_call", name: "patch", input: 'a "b"\n🌞' },
    result: { type: "custom_tool_call_output", output: "Done" },
    shown: "Done",
  },
  {
    tool: namespace("docs", tool("find")),
    called: ["docs__find", { q: 1 }],
    item: { type: "function_call", namespace: "docs", name: "find", arguments: '{"q":1}' },
    result: { type: "function_call_output", output: "Found" },
    shown: "Found",
  },
  {
    tool: namespace("functions", PATCH),
    called: ["patch", { input: "x" }],
    item: { type: "custom_tool_call", namespace: "functions", name: "patch", input: "x" },
    result: { type: "custom_tool_call_output", output: [{ type: "input_text", text: "Done" }] },
    shown: "Done",
  },
  {
    tool: { type: "apply_patch" },
    called: ["apply_patch", OPERATION],
    item: { type: "apply_patch_call", operation: OPERATION },
    result: { type: "apply_patch_call_output", status: "failed", output: "No such file" },
    shown: '{"status":"failed","output":"No such file"}',
  },
  {
    tool: { type: "shell" },
    called: ["shell", { commands: ["ls"] }],
    item: { type: "shell_call", action: { commands: ["ls"], timeout_ms: null } },
    result: { type: "shell_call_output", output: SHELL_RESULT },
    shown: JSON.stringify(SHELL_RESULT),
  },
  {
    tool: { type: "local_shell" },
    called: ["local_shell", { command: ["ls"] }],
    item: { type: "local_shell_call", action: { type: "exec", command: ["ls"], env: {} } },
    result: { type: "local_shell_call_output", output: "a.txt" },
    shown: "a.txt",
  },
  {
    tool: SEARCH,
    called: ["tool_search", { query: "mail" }],
    item: { type: "tool_search_call", execution: "client", arguments: { query: "mail" } },
    result: { type: "tool_search_output", tools: [namespace("mail", tool("send"))] },
    shown: "You can now call: mail__send",
  },
];

describe.each(KINDS)("a $tool.type tool that gives a $item.type", (kind) => {
  const { called, item, result, shown } = kind;
  const tools = [kind.tool];

  it.each(["a chain", "a replay"])("is a function to the engine, also in %s", async (way) => {
    const { callsign, engine } = await startWithEngine([callsReply(called), textReply()]);
    const { response } = await callsign.stream({ input: "Hi", tools });
    expect(namesOffered(engine)).toEqual([called[0]]);
    expect(response.output).toMatchObject([{ ...item, status: "completed" }]);

    const answer = { ...result, call_id: response.output[0].call_id };
    await callsign.create(
      way === "a chain"
        ? { tools, previous_response_id: response.id, input: [answer] }
        : { tools, input: [user("Hi"), ...response.output, answer] },
    );

    const [, { tool_calls }, message] = engine.lastBody.messages;
    expect(tool_calls[0].function).toEqual({
      name: called[0],
      arguments: JSON.stringify(called[1]),
    });
    expect(message).toEqual({ role: "tool", tool_call_id: tool_calls[0].id, content: shown });
  });

  it("is not released when the token limit cuts it", async () => {
    const args = JSON.stringify(called[1]).slice(0, -1);
    const cut = [fragment({ index: 0, id: "a", name: called[0], args }), ...finish("length")];
    const { callsign } = await startWithEngine([cut, textReply()]);
    const { response, events } = await callsign.stream({ input: "Hi", tools });
    const done = events.filter(({ type }) => type === "response.output_item.done");

    // Only a function's broken JSON keeps a client from running a call that is done.
    expect(done).toHaveLength(item.type === "function_call" ? 1 : 0);
    expect(response.status).toBe("incomplete");
    expect(response.output.filter(({ status }) => status === "completed")).toEqual([]);
    await callsign.create({ previous_response_id: response.id, input: "Go on", tools });
  });

  it("gets an interrupted result when it is never answered, in that mode", async () => {
    const settings = { unanswered_calls: "interrupt" };
    const { callsign, engine } = await startWithEngine([callsReply(called), textReply()], settings);
    const { id } = await callsign.create({ input: "Hi", tools });

    await callsign.create({ previous_response_id: id, input: "Never mind" });
    expect(engine.lastBody.messages[2].content).toMatch(/interrupted|No tool was found/);
  });
});

describe("a custom tool", () => {
  const attempt = async (args) => {
    const { callsign } = await startWithEngine([callsReply(["patch", args])]);
    return (await callsign.stream({ input: "Hi", tools: [PATCH] })).response;
  };

  it("has its grammar described to the model", async () => {
    const { callsign, engine } = await startWithEngine([textReply()]);
    await callsign.create({ input: "Hi", tools: [PATCH] });
    expect(offered(engine)[0].description).toMatch(
      /^Edits files\..*lark grammar:\nstart: \/\.\+\/$/s,
    );
  });

  it("streams its input while the arguments arrive, under stream_arguments", async () => {
    const first = fragment({ index: 0, id: "a", name: "patch", args: '{"input": "one\\n' });
    const answer = held([first], [fragment({ index: 0, args: 'two"}' }), ...finish()]);
    const { callsign } = await startWithEngine([answer], { upstream: { stream_arguments: true } });

    const stream = await callsign.open({ input: "Hi", tools: [PATCH] });
    expect((await stream.until("response.custom_tool_call_input.delta")).delta).toBe("one\n");
    answer.release();
    expect((await stream.end()).output[0].input).toBe("one\ntwo");
  });

  it("gets the same input however its JSON is escaped and cut", async () => {
    const { callsign, engine } = await startWithEngine();
    const text = fc.string({
      unit: fc.constantFrom(...'aé🌞u"\\/\n\t\u007f\u0000'),
      maxLength: 12,
    });
    const toAscii = (json) =>
      json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

    const property = fc.asyncProperty(
      text,
      fc.boolean(),
      fc.nat(6),
      async (input, isAscii, size) => {
        const json = JSON.stringify({ input });
        const pieces = (isAscii ? toAscii(json) : json).match(
          new RegExp(`.{1,${size + 1}}`, "gsu"),
        );
        const frames = pieces.map((args) => fragment({ index: 0, id: "a", name: "patch", args }));
        engine.answer([...frames, ...finish()]);

        const { response, events } = await callsign.stream({ input: "Hi", tools: [PATCH] });
        expect(response.output[0].input).toBe(input);
        expect(events.filter(({ delta }) => delta?.isWellFormed() === false)).toEqual([]);
      },
    );
    await fc.assert(property, { seed: 7, numRuns: 80 });
  });

  it.each([['{"text":"x"}'], ['{"why":1,"input":"x"}']])("finds the input in %s", async (args) => {
    expect((await attempt(args)).output[0]).toMatchObject({ input: "x", status: "completed" });
  });

  it.each([["{}"], ['{"a":"x","b":"y"}'], ['{"input":"x","input":"y"}'], ['{"input":7}']])(
    "fails rather than guess at %s",
    async (args) => {
      expect((await attempt(args)).error.code).toBe("invalid_tool_call");
    },
  );
});
