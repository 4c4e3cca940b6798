import { describe, expect, it } from "vitest";
import { BACKENDS } from "../support/backends.ts";
import { startWithEngine } from "../support/callsign.ts";
import { callsReply, finish, fragment, say } from "../support/chat-frames.ts";
import { held } from "../support/engine.ts";
import { callsOf, signaturesOf, tool, typesOf } from "../support/items.ts";
import { replyOf, weatherCall } from "../support/responses-frames.ts";
import { failureOf, startResponses } from "../support/responses-upstream.ts";
import { ASK, LOOK, PEARS, runnable, STRICT_ASK, thinksThenLooks } from "./look.ts";

const look = (args) => fragment({ index: 0, id: "a", name: "look", args });

describe("arguments that are nearly right", () => {
  it.each([
    ["a trailing comma", '{"q":"pears",}', { q: "pears" }, "json_mended"],
    ["an extra brace", '{"q":"pears"}}', { q: "pears" }, "json_mended"],
    ["a raw newline", '{"q":"pe\nars"}', { q: "pe\nars" }, "json_mended"],
    ["a second encoding", JSON.stringify(PEARS), { q: "pears" }, "arguments_decoded"],
    ["a number as a string", '{"q":"a","limit":"3"}', { q: "a", limit: 3 }, "value_mended"],
    ["a list as a string", '{"q":"a","tags":"[\\"b\\"]"}', { q: "a", tags: ["b"] }, "value_mended"],
    ["a scalar for a list", '{"q":"a","tags":"b"}', { q: "a", tags: ["b"] }, "value_mended"],
    ["null for an optional field", '{"q":"a","limit":null}', { q: "a" }, "value_mended"],
  ])("are mended without another attempt, for %s", async (_, given, meant, repair) => {
    const { callsign, engine } = await startWithEngine([thinksThenLooks(given)]);
    const { response } = await callsign.stream(STRICT_ASK);

    expect(runnable(response)).toEqual([["look", meant]]);
    expect([engine.requests.length, await callsign.repairs()]).toEqual([1, { [repair]: 1 }]);
  });

  it.each(BACKENDS)("are mended on $backend", async ({ start, calls }) => {
    const { callsign } = await start([calls("Look", { q: "pears", limit: "3" })]);
    const { response } = await callsign.stream(ASK);
    expect(runnable(response)).toEqual([["look", { q: "pears", limit: 3 }]]);
  });

  it.each([["react lodash"], ["a,b"], ["git status"]])(
    "are not mended when %j may be one item of a list, or several",
    async (tags) => {
      const { callsign } = await startWithEngine([callsReply(["look", { q: "a", tags }])]);
      expect((await failureOf(callsign, STRICT_ASK)).code).toBe("invalid_tool_call");
    },
  );

  it("are not mended in a reply that was cut", async () => {
    const second = fragment({ index: 1, id: "b", name: "look", args: '{"q' });
    const { callsign } = await startWithEngine([[look('{"q":"a",}'), second, ...finish("length")]]);
    const { response } = await callsign.stream(ASK);

    expect([response.status, runnable(response)]).toEqual(["incomplete", []]);
    expect(signaturesOf(response)).toEqual(['look({"q":"a",})', 'look({"q)']);
  });

  it.each([[{ mend_calls: false }], [{ stream_arguments: true }]])(
    "fail the turn under %o",
    async (upstream) => {
      const { callsign, engine } = await startWithEngine([thinksThenLooks('{"q":"a",}')], {
        upstream,
      });
      const { code } = await failureOf(callsign, { ...ASK, stream: true });
      expect([code, engine.requests.length]).toEqual(["invalid_tool_call", 1]);
    },
  );

  it("are mended for a built-in tool", async () => {
    const { callsign } = await startWithEngine([
      callsReply(["shell", '{"commands":["ls"],"timeout_ms":"5",}']),
    ]);
    const { response } = await callsign.stream({ input: "List", tools: [{ type: "shell" }] });
    expect(response.output).toMatchObject([{ action: { commands: ["ls"], timeout_ms: 5 } }]);
  });
});

describe("a name that is nearly right", () => {
  const files = { type: "namespace", name: "files", description: "", tools: [tool("read")] };
  const nameFor = async (given, tools) => {
    const { callsign } = await startWithEngine([callsReply([given, PEARS])]);
    const [{ name, namespace }] = callsOf(await callsign.create({ ...ASK, tools }));
    return [namespace, name].filter(Boolean).join("/");
  };

  it.each([
    ["Look", "look"],
    [" look\n", "look"],
    ["look<|channel|>commentary", "look"],
    ["functions.look:0", "look"],
    ["getWeather", "get_weather"],
    ["Files/Read", "files/read"],
  ])("%j means %s", async (given, meant) => {
    expect(await nameFor(given, [LOOK, tool("get_weather"), files])).toBe(meant);
  });

  it.each([
    ["is misspelt", "lok", [LOOK]],
    ["could mean two tools", "Look", [LOOK, tool("LOOK")]],
    ["lacks its namespace", "read", [files]],
    ["is only a marker", "<|channel|>", [tool("_")]],
  ])("is left as it is when it %s", async (_, given, tools) => {
    expect(await nameFor(given, tools)).toBe(given);
  });

  it("does not get past tool_choice", async () => {
    const { callsign } = await startWithEngine([[say("Done"), ...callsReply(["Erase"])]]);
    const tool_choice = { type: "allowed_tools", tools: [{ type: "function", name: "look" }] };
    const response = await callsign.create({ ...ASK, tools: [LOOK, tool("erase")], tool_choice });
    expect(callsOf(response)).toEqual([]);
  });

  it("gets its namespace back on an upstream that takes namespaces", async () => {
    const upstream = { native_tools: true };
    const { callsign } = await startResponses(
      [replyOf(weatherCall("a", { name: "files__read" }))],
      { upstream },
    );
    const response = await callsign.create({ ...ASK, tools: [files] });
    expect(callsOf(response)).toMatchObject([{ namespace: "files", name: "read" }]);
  });
});

describe("a call that the model is still writing", () => {
  it("is held, with keepalives, and then sent with all its events", async () => {
    const answer = held(
      [say("Hm."), look('{"q":')],
      [fragment({ index: 0, args: '"a"}' }), ...finish()],
    );
    const routerOptions = { keepaliveMs: 20 };
    const { callsign } = await startWithEngine([answer], { routerOptions });
    const stream = await callsign.open(ASK);

    await stream.until("response.output_text.delta");
    const seen = stream.events.length;
    await stream.until(
      ({ type, sequence_number }) => type === "keepalive" && sequence_number >= seen,
    );
    expect(JSON.stringify(stream.events)).not.toContain("function_call");

    answer.release();
    await stream.end();
    const ofCall = stream.events.filter(({ output_index }) => output_index === 1);
    expect(typesOf(ofCall)).toEqual([
      "response.output_item.added",
      "response.function_call_arguments.delta",
      "response.function_call_arguments.done",
      "response.output_item.done",
    ]);
  });

  it.each([[{ stream_arguments: true }], [{ profile: "openai" }]])(
    "is sent live under %o",
    async (upstream) => {
      const answer = held([look('{"q":')], [fragment({ index: 0, args: '"a"}' }), ...finish()]);
      const { callsign } = await startWithEngine([answer], { upstream });
      const stream = await callsign.open(ASK);

      expect((await stream.until("response.function_call_arguments.delta")).delta).toBe('{"q":');
      answer.release();
      expect(runnable(await stream.end())).toEqual([["look", { q: "a" }]]);
    },
  );

  it.each([
    ["keeps its place before later text if it is valid", PEARS, ["function_call", "message"]],
    ["follows later text if it has to be mended", '{"q":"a",}', ["message", "function_call"]],
  ])("%s, and never delays that text", async (_, given, order) => {
    const answer = held([look(given), say("Looking.")], finish());
    const { callsign } = await startWithEngine([answer]);
    const stream = await callsign.open(ASK);

    await stream.until("response.output_text.delta");
    answer.release();
    expect(typesOf((await stream.end()).output)).toEqual(order);
  });
});
