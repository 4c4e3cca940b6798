import { describe, expect, it } from "vitest";
import { describeOnBoth } from "../background/replicas.ts";
import { textReply } from "../support/chat-frames.ts";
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

    const statuses = responses.map(({ output }) => output[0].status);
    expect(statuses.sort()).toEqual(["completed", "failed", "failed"]);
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

  it("is refused if it is missing, unknown, doubled or without its server", async () => {
    const { callsign, shop, request, chained, answer } = await askToBuy();
    const cases = [
      [chained(user("Well?")), request.id],
      [chained(answer({ approval_request_id: "mcpr_unknown" })), "mcpr_unknown"],
      [chained(answer(), answer()), request.id],
      [{ ...chained(answer()), tools: [] }, "'tools'"],
      [chained(answer({ approve: "yes" })), "approve"],
    ];
    for (const [body, named] of cases) {
      const { status, error } = await callsign.attempt(body);
      expect([status, error.message]).toEqual([400, expect.stringContaining(named)]);
    }
    expect(shop.calls).toEqual([]);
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
