import { describe, expect, it } from "vitest";
import { describeOnBoth } from "../background/replicas.ts";
import { eventually } from "../store/replicas.ts";
import { callsReply, finish, fragment, say, textReply, think } from "../support/chat-frames.ts";
import { describeWithCorpus } from "../support/corpus.ts";
import { status } from "../support/engine.ts";
import { callsOf, output, textOf, typesOf, user, WEATHER } from "../support/items.ts";
import { offeredBy, promptLines, startWithShop, uses } from "../support/mcp-server.ts";
import { expectValidEvents } from "../support/schemas.ts";
import { OpenAI } from "../support/sdk.ts";

const TEA = { item: "tea" };
const PRICED = ["user: Go", 'assistant: mcp__shop__price{"item":"tea"}', "tool: tea costs 3"];
const priceThenAnswer = () => [uses("price", TEA), textReply("Three.")];

describe("a call to an MCP tool", () => {
  it.each(["http", "sse"])("is run over %s, and the model goes on", async (transport) => {
    const { callsign, engine, shop, ask } = await startWithShop(priceThenAnswer(), { transport });
    const { response, events } = await callsign.stream(ask());

    expect(response.output).toMatchObject([
      { type: "mcp_list_tools", server_label: "shop", id: expect.stringMatching(/^mcpl_/) },
      { type: "mcp_call", name: "price", output: "tea costs 3", error: null, status: "completed" },
      { type: "message" },
    ]);
    expect(response.output[0].tools[0]).toMatchObject({
      name: "price",
      input_schema: { required: ["item"] },
    });
    expect(typesOf(events).filter((type) => type.includes("mcp"))).toEqual([
      "response.mcp_list_tools.in_progress",
      "response.mcp_list_tools.completed",
      "response.mcp_call.in_progress",
      "response.mcp_call_arguments.delta",
      "response.mcp_call_arguments.done",
      "response.mcp_call.completed",
    ]);
    expect(shop.calls).toEqual([["price", TEA]]);
    expect(promptLines(engine)).toEqual(PRICED);
    expect(response.usage).toMatchObject({ input_tokens: 20, output_tokens: 10, total_tokens: 30 });
    expect(await callsign.get(`/v1/responses/${response.id}`)).toEqual(response);
  });

  it("stands beside a function call, which the client answers", async () => {
    const both = callsReply(["mcp__shop__price", TEA], ["get_weather", { city: "Oslo" }]);
    const { callsign, engine, ask } = await startWithShop([both, textReply()]);
    const tools = [...ask().tools, WEATHER];
    const { response } = await callsign.stream(ask({ tools }));
    expect(typesOf(response.output)).toEqual(["mcp_list_tools", "mcp_call", "function_call"]);
    expect(engine.requests).toHaveLength(1);

    const input = [output(callsOf(response)[0].call_id)];
    await callsign.create({ tools, input, previous_response_id: response.id });
    expect(promptLines(engine)).toEqual([
      "user: Go",
      'assistant: mcp__shop__price{"item":"tea"} get_weather{"city":"Oslo"}',
      "tool: tea costs 3",
      "tool: sunny",
    ]);
  });

  it("keeps the model's reasoning for the next round", async () => {
    const first = [think("Ask the shop."), ...uses("price", TEA)];
    const { callsign, engine, ask } = await startWithShop([first, textReply()]);
    await callsign.stream(ask());
    expect(engine.lastBody.messages[1].reasoning_content).toBe("Ask the shop.");
  });

  it.each([
    ['{"item":"tea"}', 4],
    ['{"item":', 2],
  ])("is not run if the token limit cut it at %s", async (args, messages) => {
    const cut = fragment({ index: 0, id: "a", name: "mcp__shop__buy", args });
    const { callsign, engine, shop, ask } = await startWithShop([
      [cut, ...finish("length")],
      textReply(),
    ]);
    const { response } = await callsign.stream(ask());
    expect(response.status).toBe("incomplete");
    expect(response.output[1]).toMatchObject({ status: "incomplete", arguments: args });

    await callsign.create(ask({ previous_response_id: response.id }));
    expect(promptLines(engine)).toHaveLength(messages);
    expect(shop.calls).toEqual([]);
  });

  it("is not run again when the next round is retried", async () => {
    const answers = [uses("buy", TEA), status(503, "busy"), textReply()];
    const { callsign, shop, ask } = await startWithShop(answers);
    const response = await callsign.create(ask());
    expect(typesOf(response.output)).toEqual(["mcp_list_tools", "mcp_call", "message"]);
    expect(shop.calls).toHaveLength(1);
  });

  it("is not run again by an SDK that retries, when the next round fails", async () => {
    const { callsign, shop, ask } = await startWithShop([
      uses("buy", TEA),
      status(429, "Slow down."),
    ]);
    const { responses } = new OpenAI({ baseURL: `${callsign.url}/v1`, apiKey: "unused" });
    const response = await responses.create({ model: "any", ...ask() });

    expect(response).toMatchObject({ status: "failed", output: [{}, { output: "bought tea" }] });
    expect(shop.calls).toHaveLength(1);
  });

  it("has its result after the whole reply that made it, and before the next", async () => {
    const [call, ...end] = uses("price", TEA);
    const answers = [
      [call, say("Let me see."), ...end],
      uses("buy", TEA),
      uses("fail"),
      textReply(),
    ];
    const { callsign, engine, ask } = await startWithShop(answers);
    const first = await callsign.create(ask());
    const { messages } = engine.lastBody;
    expect(messages.map(({ role }) => role).join()).toBe(`user${",assistant,tool".repeat(3)}`);
    expect(messages[1].content).toBe("Let me see.");

    for (const link of [
      { previous_response_id: first.id },
      { input: [user("Go"), ...first.output, user("Go")] },
    ]) {
      await callsign.create(ask(link));
      expect(engine.lastBody.messages.slice(0, messages.length)).toEqual(messages);
    }
  });

  it("is dropped with its round by 'truncation: auto', when a later round overflows", async () => {
    const overflow = status(400, {
      error: { code: "context_length_exceeded", message: "Too long." },
    });
    const answers = [uses("flood"), uses("price", TEA), overflow, textReply()];
    const { callsign, engine, ask } = await startWithShop(answers);

    expect((await callsign.create(ask({ truncation: "auto" }))).status).toBe("completed");
    expect(promptLines(engine)).toEqual(PRICED);
  });

  it("has its result again, however often it is replayed without it", async () => {
    const { callsign, engine, ask } = await startWithShop(priceThenAnswer());
    const { output: _, ...bare } = (await callsign.create(ask())).output[1];
    const resultOf = async (call) => {
      await callsign.create(ask({ input: [user("Go"), call] }));
      return promptLines(engine).at(-1);
    };

    expect([await resultOf(bare), await resultOf(bare)]).toEqual([PRICED[2], PRICED[2]]);
    const { id } = await callsign.post("/v1/conversations", { items: [bare] });
    await callsign.post(`/v1/conversations/${id}/items`, { items: [user("More")] });
    expect(await resultOf(bare)).toBe(PRICED[2]);
    expect(await resultOf({ ...bare, id: "mcp_unknown" })).toContain("succeeded");
  });

  it("ends with its turn when the client leaves", async () => {
    const { callsign, shop, ask } = await startWithShop([uses("hang")]);
    const stream = await callsign.open(ask());
    await stream.until("response.mcp_call_arguments.done");
    await eventually(() => expect(shop.calls).toHaveLength(1));
    stream.leave();

    const path = `/v1/responses/${stream.events[0].response.id}`;
    await eventually(async () => expect((await callsign.get(path)).status).toBe("cancelled"));
  });

  it.each([
    ["fail", "mcp_tool_execution_error", "out of stock"],
    ["hang", "mcp_protocol_error", "did not answer in 1 s"],
    ["drop", "mcp_protocol_error", "closed"],
    ["flood", "mcp_protocol_error", "mcp.reply_bytes"],
  ])("gives the model an error for '%s', and loses no turn", async (name, type, said) => {
    const mcp = { timeout: 1, reply_bytes: 100_000 };
    const { callsign, engine, ask } = await startWithShop([uses(name), textReply()], { mcp });
    const { response, events } = await callsign.stream(ask());

    expect(response.status).toBe("completed");
    expect(response.output[1]).toMatchObject({ status: "failed", output: null, error: { type } });
    expect(typesOf(events)).toContain("response.mcp_call.failed");
    expect(promptLines(engine).at(-1)).toContain(said);
  });
});

describe("the tools that the model is offered", () => {
  it.each([[["price"]], [{ tool_names: ["price"] }], [{ read_only: true }]])(
    "follow 'allowed_tools: %j'",
    async (allowed_tools) => {
      const { callsign, engine, ask } = await startWithShop([textReply()]);
      const response = await callsign.create(ask({}, { allowed_tools }));
      expect(response.output[0].tools.map(({ name }) => name)).toEqual(["price"]);
      expect(offeredBy(engine.requests[0])).toEqual(["mcp__shop__price"]);
    },
  );

  it.each([true, false])("are listed anew for another filter, with 'store: %s'", async (store) => {
    const { callsign, engine, ask } = await startWithShop([textReply()]);
    const { output } = await callsign.create(ask({ store }, { allowed_tools: ["price"] }));
    await callsign.create(
      ask({ input: [user("Go"), ...output, user("Go")] }, { allowed_tools: ["buy"] }),
    );
    expect(offeredBy(engine.requests[1])).toEqual(["mcp__shop__buy"]);
  });

  it("count as input tokens, once they are listed", async () => {
    const { callsign, ask } = await startWithShop([textReply()]);
    const body = { model: "any", previous_response_id: (await callsign.create(ask())).id };
    const count = async (fields) =>
      (await callsign.post("/v1/responses/input_tokens", fields)).input_tokens;
    expect(await count(ask(body))).toBeGreaterThan((await count({ ...body, input: "Go" })) + 100);
  });

  it("are the only ones that it can run", async () => {
    const { callsign, shop, ask } = await startWithShop([uses("buy", TEA)]);
    await callsign.attempt(ask({}, { allowed_tools: ["price"] }));
    expect(shop.calls).toEqual([]);
  });

  it("are withdrawn after 'max_tool_calls'", async () => {
    const twice = callsReply(["mcp__shop__price", TEA], ["mcp__shop__buy", TEA]);
    const { callsign, engine, shop, ask } = await startWithShop([twice, textReply()]);
    const { response } = await callsign.stream(ask({ max_tool_calls: 1 }));

    expect(typesOf(response.output)).toEqual(["mcp_list_tools", "mcp_call", "message"]);
    expect(shop.calls).toEqual([["price", TEA]]);
    expect(offeredBy(engine.requests[1])).toEqual([]);
  });

  it("end a model that never stops calling at mcp.max_calls", async () => {
    const { callsign, shop, ask } = await startWithShop([uses("price", TEA)], {
      mcp: { max_calls: 3 },
    });
    const { response } = await callsign.stream(ask());
    expect(response.status).toBe("failed");
    expect(shop.calls).toHaveLength(3);
  });

  it("can be forced by 'tool_choice', for one round", async () => {
    const { callsign, engine, ask } = await startWithShop(priceThenAnswer());
    const tool_choice = { type: "mcp", server_label: "shop", name: "price" };
    expect(textOf(await callsign.create(ask({ tool_choice })))).toBe("Three.");
    expect(engine.requests[0].body.tool_choice).toBe("required");
    expect(offeredBy(engine.requests[0])).toEqual(["mcp__shop__price"]);
    expect(engine.lastBody.tool_choice ?? "auto").toBe("auto");
  });

  it("share 'max_output_tokens' over the rounds", async () => {
    const { callsign, engine, ask } = await startWithShop(priceThenAnswer());
    await callsign.create(ask({ max_output_tokens: 100 }));
    const limits = engine.requests.map(({ body }) => body.max_tokens ?? body.max_completion_tokens);
    expect(limits).toEqual([100, 95]);
  });
});

describeOnBoth("a later turn", (freshDatabase) => {
  it.each(["chain", "conversation", "replay"])("sees the calls, by %s", async (way) => {
    const db = await freshDatabase();
    const { callsign, engine, ask } = await startWithShop(priceThenAnswer(), { db });
    const conversation = way === "conversation" ? await callsign.post("/v1/conversations", {}) : {};
    const first = await callsign.create(ask({ conversation: conversation.id }));

    const link = {
      chain: { previous_response_id: first.id },
      conversation: { conversation: conversation.id },
      replay: { input: [user("Go"), ...first.output, user("More")] },
    };
    const second = await callsign.create(ask({ input: "More", ...link[way] }));
    expect(promptLines(engine)).toEqual([...PRICED, "assistant: Three.", "user: More"]);
    expect(typesOf(second.output), "no second listing").toEqual(["message"]);
    expect(offeredBy(engine.requests.at(-1))).toContain("mcp__shop__price");
  });
});

describeWithCorpus("the events of MCP calls", () => {
  it("fit OpenAI's specification", async () => {
    const answers = [uses("price", TEA), uses("fail"), uses("buy", TEA)];
    const { callsign, ask } = await startWithShop(answers);
    const require_approval = { never: { tool_names: ["price", "fail"] } };
    const { events, response } = await callsign.stream(ask({}, { require_approval }));
    expect(response.output.at(-1).type).toBe("mcp_approval_request");
    expectValidEvents("openai", events);
  });
});
