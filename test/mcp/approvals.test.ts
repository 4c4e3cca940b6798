import { describe, expect, it } from "vitest";
import { describeOnBoth } from "../background/replicas.ts";
import { callsReply, finish, fragment, textReply, think } from "../support/chat-frames.ts";
import { status } from "../support/engine.ts";
import { typesOf, user } from "../support/items.ts";
import { promptLines, shopTool, startShop, startWithShop, uses } from "../support/mcp-server.ts";

const TEA = { item: "tea" };
const ASKED = ["user: Go", 'assistant: mcp__shop__buy{"item":"tea"}'];

/** A turn that has ended in a request to approve a purchase. */
async function askToBuy(settings, makeFields = async () => ({})) {
  const started = await startWithShop([uses("buy", TEA), textReply("Done.")], settings);
  const ask = (fields) => started.ask(fields, { require_approval: undefined });
  const fields = await makeFields(started.callsign);
  const { response: first } = await started.callsign.stream(ask(fields));
  const request = first.output.at(-1);

  const answer = (fields) => ({
    type: "mcp_approval_response",
    approval_request_id: request.id,
    approve: true,
    ...fields,
  });
  const chained = (...input) => ask({ previous_response_id: first.id, input });
  return { ...started, ask, fields, first, request, answer, chained };
}

describeOnBoth("an approval", (freshDatabase) => {
  it.each(["chain", "conversation", "replay"])(
    "runs the call that was shown, by %s",
    async (way) => {
      const makeFields = async (callsign) =>
        way === "conversation"
          ? { conversation: (await callsign.post("/v1/conversations", {})).id }
          : { store: way === "chain" };
      const { callsign, engine, shop, ask, fields, first, request, answer } = await askToBuy(
        { db: await freshDatabase() },
        makeFields,
      );
      expect(request).toMatchObject({ type: "mcp_approval_request", arguments: '{"item":"tea"}' });
      expect(shop.calls).toEqual([]);

      const input = way === "replay" ? [user("Go"), ...first.output, answer()] : [answer()];
      const previous_response_id = way === "chain" ? first.id : undefined;
      const { response } = await callsign.stream(ask({ ...fields, input, previous_response_id }));

      expect(response.output).toMatchObject([
        { type: "mcp_call", approval_request_id: request.id, output: "bought tea" },
        { type: "message" },
      ]);
      expect(promptLines(engine)).toEqual([...ASKED, "tool: bought tea"]);

      const later = way === "replay" ? [...input, ...response.output, user("More")] : "More";
      const previous = way === "chain" ? response.id : undefined;
      await callsign.create(ask({ ...fields, input: later, previous_response_id: previous }));
      expect(promptLines(engine).slice(2)).toEqual([
        "tool: bought tea",
        "assistant: Done.",
        "user: More",
      ]);
      expect(shop.calls).toEqual([["buy", TEA]]);
    },
  );

  it("runs it once, however often and however fast it is sent", async () => {
    const { callsign, shop, chained, answer } = await askToBuy({ db: await freshDatabase() });
    const responses = await Promise.all([1, 2, 3].map(() => callsign.create(chained(answer()))));

    expect(responses.map(({ output }) => output[0].output)).toContain("bought tea");
    expect((await callsign.create(chained(answer()))).output[0].output).toBe("bought tea");
    expect(shop.calls).toHaveLength(1);
  });

  it("gives its result to the next try of a turn that failed after the call", async () => {
    const makeFields = async (callsign) => ({
      conversation: (await callsign.post("/v1/conversations", {})).id,
    });
    const { callsign, engine, shop, ask, fields, answer } = await askToBuy(
      { db: await freshDatabase() },
      makeFields,
    );
    const body = ask({ ...fields, input: [answer()] });
    engine.answer(status(400, "No."), textReply());

    expect((await callsign.create(body)).status).toBe("failed");
    expect((await callsign.create(body)).status).toBe("completed");
    expect(promptLines(engine)).toEqual([...ASKED, "tool: bought tea"]);
    expect(shop.calls).toHaveLength(1);
  });

  it("says that it is spent, if its result was not stored", async () => {
    const { callsign, shop, chained, answer } = await askToBuy({ db: await freshDatabase() });
    const body = { ...chained(answer()), store: false };
    await callsign.create(body);

    expect((await callsign.create(body)).output[0].error.content).toContain("already made");
    expect(shop.calls).toHaveLength(1);
  });
});

describe("an answer to an approval request", () => {
  it("that refuses gives the model the reason, and runs nothing", async () => {
    const { callsign, engine, shop, chained, answer } = await askToBuy();
    const response = await callsign.create(
      chained(answer({ approve: false, reason: "Too dear." })),
    );

    expect(typesOf(response.output)).toEqual(["message"]);
    expect(promptLines(engine)).toEqual([
      ...ASKED,
      "tool: The user did not approve this call. Too dear.",
    ]);
    expect(shop.calls).toEqual([]);
  });

  it.each([
    ["arguments", { arguments: '{"item":"gold"}' }],
    ["tool", { name: "price" }],
  ])("is refused if the request comes back with other %s", async (_, change) => {
    const { callsign, shop, ask, request, answer } = await askToBuy();
    const input = [user("Go"), { ...request, ...change }, answer()];
    const { status, error } = await callsign.attempt(ask({ input }));

    expect([status, error.message]).toEqual([400, expect.stringContaining(request.id)]);
    expect(shop.calls).toEqual([]);
  });

  it("is refused if the label now names another server", async () => {
    const other = await startShop();
    const mcp = { servers: { shop: { url: other.url } } };
    const { callsign, chained, answer } = await askToBuy({ mcp });
    const tools = [shopTool({})];
    expect((await callsign.attempt({ ...chained(answer()), tools })).status).toBe(400);
    expect(other.requests).toEqual([]);
  });

  it("is refused from another tenant", async () => {
    const keys = ["a", "b"].map((tenant) => ({ key: `key-of-${tenant}`, tenant }));
    const { callsign, shop, ask, request, answer } = await askToBuy({ keys });
    const body = ask({ input: [user("Go"), request, answer()] });
    expect((await callsign.withKey("key-of-b").attempt(body)).status).toBe(400);
    expect(shop.calls).toEqual([]);
  });

  it("is refused, with nothing run, if it or its request is faulty", async () => {
    const { callsign, shop, request, chained, answer } = await askToBuy();
    const cases = [
      [chained(user("Well?")), request.id],
      [chained(answer({ approval_request_id: "mcpr_unknown" })), "mcpr_unknown"],
      [chained(answer(), answer()), request.id],
      [{ ...chained(answer()), tools: [] }, "'tools'"],
      [chained(answer({ approve: "yes" })), "approve"],
      [chained(answer(), { type: "compaction_trigger" }), "compact"],
      [{ ...chained(answer()), tool_choice: { type: "function", name: "none" } }, "tool_choice"],
      [{ ...chained(answer()), tool_choice: { type: "mcp", server_label: "none" } }, "tool_choice"],
    ];
    for (const [body, named] of cases) {
      const { status, error } = await callsign.attempt(body);
      expect([status, error.message]).toEqual([400, expect.stringContaining(named)]);
    }
    expect(shop.calls).toEqual([]);
  });
});

describe("an approval request", () => {
  it("needs no answer under 'unanswered_calls: interrupt'", async () => {
    const { callsign, engine, chained } = await askToBuy({ unanswered_calls: "interrupt" });
    await callsign.create(chained(user("Well?")));
    expect(promptLines(engine)).toEqual([
      ...ASKED,
      "tool: The call was interrupted before it returned a result.",
      "user: Well?",
    ]);
  });

  it("stays in its reply, in its order and with its reasoning, however it is answered", async () => {
    const calls = ["a", "b", "c"].map((item) => ["mcp__shop__buy", { item }]);
    const { callsign, engine, ask } = await startWithShop([
      [think("All."), ...callsReply(...calls)],
      textReply(),
    ]);
    const asking = (fields) => callsign.create(ask(fields, { require_approval: "always" }));
    const { id, output } = await asking();
    const input = output.slice(2).map(({ id }, at) => ({
      type: "mcp_approval_response",
      approval_request_id: id,
      approve: at !== 1,
    }));

    const second = await asking({ previous_response_id: id, input: input.reverse() });
    const lines = promptLines(engine);
    expect(lines.slice(2)).toEqual([
      "tool: bought a",
      "tool: The user did not approve this call.",
      "tool: bought c",
    ]);
    expect(engine.lastBody.messages[1]).toMatchObject({
      reasoning_content: "All.",
      tool_calls: [{}, {}, {}],
    });

    await asking({ previous_response_id: second.id });
    expect(promptLines(engine)).toEqual([...lines, "assistant: Sunny.", "user: Go"]);
  });

  it("whose call failed is never repeated as a success", async () => {
    const { callsign, ask } = await startWithShop([uses("fail"), textReply()]);
    const asking = (fields) => callsign.create(ask(fields, { require_approval: "always" }));
    const { id, output } = await asking();
    const input = [
      { type: "mcp_approval_response", approval_request_id: output[1].id, approve: true },
    ];
    const [call] = (await asking({ previous_response_id: id, input })).output;

    await asking({ input: [user("Go"), { ...call, error: undefined }] });
    expect((await asking({ previous_response_id: id, input })).output[0].status).toBe("failed");
  });

  it("needs none if it was cut", async () => {
    const { callsign, engine, ask, request } = await askToBuy();
    await callsign.create(
      ask({ input: [user("Go"), { ...request, status: "incomplete" }, user("Well?")] }),
    );
    expect(promptLines(engine).join()).not.toContain("buy");
  });

  it("can be deleted from its conversation once it is answered", async () => {
    const makeFields = async (callsign) => ({
      conversation: (await callsign.post("/v1/conversations", {})).id,
    });
    const { callsign, ask, fields, request, answer } = await askToBuy({}, makeFields);
    await callsign.create(ask({ ...fields, input: [answer()] }));
    await callsign.delete(`/v1/conversations/${fields.conversation}/items/${request.id}`);
    expect((await callsign.create(ask(fields))).status).toBe("completed");
  });

  it("is compacted together with its refusal", async () => {
    const { callsign, ask, request, answer } = await askToBuy();
    const history = [user("Go"), request, answer({ approve: false })];
    const { output } = await callsign.create(
      ask({ input: [...history, { type: "compaction_trigger" }] }),
    );
    const later = await callsign.create(ask({ input: [...history, ...output, user("More")] }));
    expect(later.status).toBe("completed");
  });

  it("keeps its call's signature for the turn that runs it", async () => {
    const extra_content = { google: { thought_signature: "signed" } };
    const signed = fragment({
      index: 0,
      id: "a",
      name: "mcp__shop__buy",
      args: '{"item":"tea"}',
      extra_content,
    });
    const { callsign, engine, ask } = await startWithShop(
      [[signed, ...finish("tool_calls")], textReply()],
      {
        upstream: { profile: "gemini" },
      },
    );
    const asking = (fields) => callsign.create(ask(fields, { require_approval: "always" }));
    const { id, output } = await asking();
    const answer = {
      type: "mcp_approval_response",
      approval_request_id: output[1].id,
      approve: true,
    };

    await asking({ previous_response_id: id, input: [answer] });
    expect(engine.lastBody.messages[1].tool_calls[0].extra_content).toEqual(extra_content);
  });
});

it("gives a listing and an approval request a status in the Open Responses dialect", async () => {
  const { first } = await askToBuy({ dialect: "open-responses" });
  expect(first.output.map(({ status }) => status)).toEqual(["completed", "completed"]);
});

describe("'require_approval'", () => {
  it.each([
    ["always", "mcp_approval_request"],
    [{}, "mcp_approval_request"],
    [{ never: {} }, "mcp_approval_request"],
    [{ never: { tool_names: ["buy"] } }, "mcp_approval_request"],
    [{ never: { tool_names: ["price"] } }, "mcp_call"],
    [{ never: { read_only: true } }, "mcp_call"],
    [{ never: { read_only: true }, always: { tool_names: ["price"] } }, "mcp_approval_request"],
  ])("of %j makes a read-only call an %s", async (require_approval, type) => {
    const { callsign, ask } = await startWithShop([uses("price", TEA), textReply()]);
    expect((await callsign.create(ask({}, { require_approval }))).output[1].type).toBe(type);
  });
});
