import { describe, expect, it } from "vitest";
import { BACKENDS, inOrder } from "../support/backends.ts";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import { callsReply, delta, finish, say, textReply, think } from "../support/chat-frames.ts";
import { raw, startEngine, status, toSse } from "../support/engine.ts";
import { call, callsOf, output, signaturesOf, textOf, typesOf, user } from "../support/items.ts";
import { promptLines, startWithShop, uses } from "../support/mcp-server.ts";
import { replyOf, weatherCall } from "../support/responses-frames.ts";
import { CLIENTS, failureOf, responseTo, startResponses } from "../support/responses-upstream.ts";
import { ASK, PEARS, runnable, STRICT_ASK, thinksThenLooks } from "./look.ts";

const LOOKS = [["look", { q: "pears" }]];

describe.each(BACKENDS)("on $backend, the model", ({ start, says, calls, promptOf }) => {
  it.each(CLIENTS)(
    "is told what was wrong with a call, unseen by a $client client",
    async ({ stream }) => {
      const { callsign, engine } = await start([
        calls("look", { query: "figs" }),
        calls("look", { q: "pears" }),
        says("Found."),
      ]);
      const response = await responseTo(callsign, { ...STRICT_ASK, stream });

      expect([callsOf(response).length, runnable(response)]).toEqual([1, LOOKS]);
      expect(promptOf(engine)).toMatch(
        inOrder("Find pears", "figs", "was not run", "'q' is missing"),
      );
      expect(await callsign.repairs()).toMatchObject({ call_invalid: 1, asked_again: 1 });

      const input = [output(callsOf(response)[0].call_id)];
      await callsign.create({ ...ASK, previous_response_id: response.id, input });
      expect(promptOf(engine)).not.toMatch(/figs|was not run/);
    },
  );

  it.each(CLIENTS)(
    "fails a strict call after two more tries, for a $client client",
    async ({ stream }) => {
      const { callsign } = await start([calls("look", { q: "pears", colour: "red" })]);
      const { code, message } = await failureOf(callsign, { ...STRICT_ASK, stream });

      expect([code, message]).toEqual(["invalid_tool_call", expect.stringContaining("colour")]);
      expect(await callsign.repairs()).toMatchObject({ call_invalid: 3, asked_again: 2 });
    },
  );

  it("is asked again after an empty reply", async () => {
    const { callsign, engine } = await start([says(" "), says("Pears.")]);
    const { response } = await callsign.stream({ input: "Hi" });

    expect([response.status, textOf(response).trim()]).toEqual(["completed", "Pears."]);
    expect(promptOf(engine)).toContain("was empty");
  });

  it.each(CLIENTS)(
    "fails with empty_reply when it stays silent, for a $client client",
    async ({ stream }) => {
      const { callsign } = await start([says(" ")]);
      expect((await failureOf(callsign, { ...ASK, stream })).code).toBe("empty_reply");
      expect(await callsign.repairs()).toMatchObject({ reply_empty: 3, asked_again: 2 });
    },
  );
});

describe("asking again", () => {
  const broken = [think("First."), say("Looking."), ...callsReply(["look", '{"q":"pe'])];

  it("goes on after the items that were streamed, and sums the usage", async () => {
    const { callsign, engine } = await startWithEngine([broken, thinksThenLooks(PEARS, "Second.")]);
    const response = await responseTo(callsign, { ...ASK, stream: true });

    expect(response.output.map(({ type, status }) => `${status} ${type}`)).toEqual([
      "completed reasoning",
      "completed message",
      "completed reasoning",
      "completed function_call",
    ]);
    expect(response.usage).toMatchObject({ input_tokens: 20, output_tokens: 10, total_tokens: 30 });
    expect(engine.lastBody.messages.slice(1)).toMatchObject([
      { role: "assistant", content: "Looking.", reasoning_content: "First." },
      { role: "user", content: expect.stringContaining(`not a whole JSON object: '{"q":"pe'`) },
    ]);
  });

  it("gives a client that has seen nothing only the reply that is released", async () => {
    const { callsign } = await startWithEngine([broken, thinksThenLooks(PEARS, "Second.")]);
    const response = await callsign.create(ASK);
    expect([typesOf(response.output), response.usage.output_tokens]).toEqual([
      ["reasoning", "function_call"],
      10,
    ]);
  });

  it("reports the usage of all attempts when the turn fails", async () => {
    const { callsign } = await startWithEngine([broken]);
    const { response } = await callsign.stream(ASK);
    expect([response.status, callsOf(response), response.usage.output_tokens]).toEqual([
      "failed",
      [],
      15,
    ]);
  });

  it("releases none of a reply's calls if one is invalid, and says so", async () => {
    const figs = ["look", { q: "figs" }];
    const { callsign, engine } = await startWithEngine([
      callsReply(figs, ["look", {}]),
      callsReply(figs, ["look", PEARS]),
    ]);
    const { response } = await callsign.stream(ASK);

    expect(runnable(response)).toEqual([figs, ...LOOKS]);
    expect(promptLines(engine).slice(2)).toEqual([
      expect.stringContaining("another call in the same reply"),
      expect.stringContaining("'q' is missing"),
    ]);
  });

  it.each([
    ["does not fit a schema that is not strict", ["look", '{"query":"a"}'], /'q' is missing/],
    ["names no tool", ["search<|x|>", PEARS], /Use one of look/],
  ])("ends by releasing a call that %s", async (_, call, advice) => {
    const { callsign, engine } = await startWithEngine([callsReply(call)]);
    const { response } = await callsign.stream(ASK);

    expect([response.status, signaturesOf(response)]).toEqual([
      "completed",
      [`${call[0]}(${call[1]})`],
    ]);
    expect(promptLines(engine).at(-1)).toMatch(advice);
    expect(engine.lastBody.messages[1].tool_calls[0].function.name).toMatch(/^\w+$/);
    expect(await callsign.repairs()).toEqual({
      call_invalid: 3,
      asked_again: 2,
      invalid_call_released: 1,
    });
  });

  it("shares the client's limit on tokens among the attempts", async () => {
    const { callsign, engine } = await startWithEngine([callsReply(["look", {}])]);
    const response = await callsign.create({ ...ASK, max_output_tokens: 16 });
    expect(engine.requests.map(({ body }) => body.max_tokens)).toEqual([16, 11, 6]);
    expect(response.usage.output_tokens).toBe(15);
  });

  it("does not trade a call that can be released for one that would be cut", async () => {
    const [call] = callsReply(["look", {}]);
    const { callsign, engine } = await startWithEngine([[call, ...finish("tool_calls", 12)]]);
    const response = await callsign.create({ ...ASK, max_output_tokens: 16 });
    expect([signaturesOf(response), engine.requests.length]).toEqual([["look({})"], 1]);
  });

  it("repeats the request alone if the engine refuses the correction", async () => {
    const refusal = status(400, { error: { message: "Conversation roles must alternate" } });
    const { callsign, engine } = await startWithEngine([finish(), refusal, textReply()]);

    expect(textOf(await callsign.create({ input: "Hi" }))).toBe("Sunny.");
    expect(engine.lastBody.messages).toEqual(engine.requests[0].body.messages);
  });

  it("goes on from the correction, within the same limit, on another worker", async () => {
    const [first, second] = [await startEngine(), await startEngine()];
    const bodies = [];
    const answers = [broken, status(503, "Busy"), callsReply(["look", PEARS])];
    for (const engine of [first, second])
      engine.answer((response, body) => {
        if (!body) return status(200, {})(response);
        const answer = answers.shift();
        bodies.push(body);
        return Array.isArray(answer) ? raw(toSse(answer))(response) : answer(response);
      });
    for (const engine of [first, second]) engine.list({ id: "test-model" });
    const callsign = await startCallsign({ upstreams: [{ urls: [first.url, second.url] }] });
    const { response } = await callsign.stream({ ...ASK, max_output_tokens: 100 });

    expect(runnable(response)).toEqual(LOOKS);
    expect(bodies.map(({ max_tokens }) => max_tokens)).toEqual([100, 95, 95]);
    expect(bodies[2].messages).toMatchObject([{}, { content: "Looking." }, { role: "user" }]);
  });

  it("is still possible when a signature follows a valid call and an invalid one", async () => {
    const [valid, invalid] = callsReply(["look", PEARS], ["look", {}]);
    const signature = delta({ reasoning_details: [{ type: "reasoning.encrypted", data: "x" }] });
    const first = [valid, invalid, signature, ...finish("tool_calls")];
    const { callsign } = await startWithEngine([first, callsReply(["look", PEARS])]);
    expect(runnable((await callsign.stream(STRICT_ASK)).response)).toEqual(LOOKS);
  });

  it("is not tried for a strict call that could not be checked in time", async () => {
    const parameters = { properties: { q: { type: "string", pattern: "^(a+)+$" } } };
    const tools = [{ type: "function", name: "look", strict: true, parameters }];
    const { callsign, engine } = await startWithEngine([
      callsReply(["look", { q: `${"a".repeat(50)}!` }]),
    ]);

    expect((await failureOf(callsign, { ...ASK, tools })).message).toContain("checked in time");
    expect(engine.requests).toHaveLength(1);
  });

  it("is off under mend_calls: false, where strict still holds", async () => {
    const upstream = { mend_calls: false };
    const { callsign, engine } = await startWithEngine([callsReply(["look", {}])], { upstream });

    expect(signaturesOf(await callsign.create(ASK))).toEqual(["look({})"]);
    expect((await failureOf(callsign, STRICT_ASK)).code).toBe("invalid_tool_call");
    expect(engine.requests).toHaveLength(2);
  });

  it("cannot take back arguments that were streamed live", async () => {
    const answers = [
      callsReply(["look", {}]),
      callsReply(["look", {}]),
      callsReply(["look", PEARS]),
    ];
    const { callsign } = await startWithEngine(answers, { upstream: { stream_arguments: true } });

    expect((await failureOf(callsign, { ...STRICT_ASK, stream: true })).code).toBe(
      "invalid_tool_call",
    );
    expect(runnable(await callsign.create(STRICT_ASK))).toEqual(LOOKS);
  });

  it("never has a provider run its own tool twice", async () => {
    const ran = {
      type: "mcp_call",
      id: "mcp_up",
      name: "pay",
      server_label: "bank",
      arguments: "{}",
    };
    const invalid = weatherCall("a", { name: "look" });
    const { callsign, engine } = await startResponses([replyOf(ran, invalid)]);

    expect((await failureOf(callsign, STRICT_ASK)).code).toBe("invalid_tool_call");
    expect(engine.requests).toHaveLength(1);
  });

  it("corrects a built-in tool's call that has no form as its item", async () => {
    const create = { type: "create_file", path: "a" };
    const { callsign, engine } = await startWithEngine([
      [think("Hm."), ...callsReply(["apply_patch", create])],
      callsReply(["apply_patch", { ...create, diff: "+a" }]),
    ]);
    const { response } = await callsign.stream({ input: "Go", tools: [{ type: "apply_patch" }] });

    expect(typesOf(response.output)).toEqual(["reasoning", "apply_patch_call"]);
    expect(promptLines(engine).at(-1)).toContain("#/diff");
  });

  it("corrects a hosted tool's call before it runs, and forgets the correction in the next round", async () => {
    const answers = [uses("price", {}), uses("price", { item: "tea" }), textReply()];
    const { callsign, engine, shop, ask } = await startWithShop(answers);
    const { response } = await callsign.stream(ask());

    expect(typesOf(response.output)).toEqual(["mcp_list_tools", "mcp_call", "message"]);
    expect([shop.calls.length, response.usage.output_tokens]).toEqual([1, 15]);
    expect(promptLines(engine).join()).not.toContain("was not run");
  });
});

describe("a reply with neither text nor a call", () => {
  it("includes one that only reasons", async () => {
    const { callsign } = await startWithEngine([[think("Hm."), ...finish()], textReply()]);
    const { response } = await callsign.stream(ASK);
    expect(typesOf(response.output)).toEqual(["reasoning", "message"]);
  });

  it.each([
    ["a user's message", [user("Hi")], ["user"]],
    [
      "a tool's result",
      [user("Hi"), call("a", PEARS, "look"), output("a")],
      ["user", "assistant", "tool"],
    ],
  ])(
    "is pointed out at the end of %s, so that the roles still alternate",
    async (_, input, roles) => {
      const { callsign, engine } = await startWithEngine([finish(), finish(), textReply()]);
      await callsign.create({ ...ASK, input });

      expect(engine.lastBody.messages.map(({ role }) => role)).toEqual(roles);
      expect(JSON.stringify(engine.lastBody.messages.at(-1))).toMatch(/(Hi|sunny).*was empty/);
    },
  );

  it("is incomplete, and not asked for again, if it was cut", async () => {
    const { callsign, engine } = await startWithEngine([[think("Hm."), ...finish("length")]]);
    expect([(await callsign.create(ASK)).status, engine.requests.length]).toEqual([
      "incomplete",
      1,
    ]);
  });

  it("is a success where the profile accepts it", async () => {
    const { callsign, engine } = await startWithEngine([finish()], {
      upstream: { accept_empty_reply: true },
    });
    const { status, output } = await callsign.create(ASK);
    expect([status, output, engine.requests.length]).toEqual(["completed", [], 1]);
  });
});
