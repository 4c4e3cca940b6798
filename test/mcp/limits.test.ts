import { describe, expect, it } from "vitest";
import { textReply } from "../support/chat-frames.ts";
import { user } from "../support/items.ts";
import { offeredBy, promptLines, shopTool, startWithBulk } from "../support/mcp-server.ts";

const many = (length, make = (index) => `tool_${index}`) =>
  Array.from({ length }, (_, index) => make(index));
const shop = (fields) => ({ tools: [shopTool({}, fields)] });
const search = (filters) => ({ tools: [{ type: "web_search", filters }] });

const listOf = (count) => ({
  type: "mcp_list_tools",
  id: "mcpl_1",
  server_label: "shop",
  tools: many(count).map((name) => ({ name, input_schema: { type: "object" } })),
});

const approved = (id, given = "{}") => [
  { type: "mcp_approval_request", id, server_label: "shop", name: "give", arguments: given },
  { type: "mcp_approval_response", approval_request_id: id, approve: true },
];

describe("a request", () => {
  it.each([
    ["tools", 64, { tools: many(65, (index) => shopTool({}, { server_label: `s${index}` })) }],
    ["tools[0].allowed_tools", 2000, shop({ allowed_tools: many(2001) })],
    ["tools[0].allowed_tools", 2000, shop({ allowed_tools: { tool_names: many(2001) } })],
    [
      "tools[0].require_approval",
      2000,
      shop({ require_approval: { never: { tool_names: many(2001) } } }),
    ],
    [
      "tools[0].headers",
      100,
      shop({ headers: Object.fromEntries(many(101, (index) => [`x-${index}`, "1"])) }),
    ],
    ["tools[0]", 65_536, shop({ authorization: "x".repeat(70_000) })],
    ["tools[0]", 500, shop({ headers: { cookie: many(501).join(" ") } })],
    ["tools[0].filters", 1000, search({ blocked_domains: many(1001) })],
    ["tools[0].filters", 2048, search({ allowed_domains: ["x".repeat(2049)] })],
    ["input", 1000, { ...shop(), input: many(1001).flatMap((id) => approved(id)) }],
    ["input", 8_388_608, { ...shop(), input: approved("mcpr_1", "[".repeat(9e6)) }],
  ])("is refused past the limit on %s, which is %d", async (param, limit, fields) => {
    const mcp = { web_search: { server: "shop", tool: "give" } };
    const { callsign, engine } = await startWithBulk([textReply()], { mcp });
    const { status, error } = await callsign.attempt({ input: "Go", ...fields });

    expect([status, error.code, error.param]).toEqual([400, "limit_exceeded", param]);
    expect(error.message).toContain(`the limit is ${limit}.`);
    expect(engine.requests).toEqual([]);
  });

  it("is refused if its servers offer too many tools together", async () => {
    const { callsign, url } = await startWithBulk([textReply()], { listing: { tools: 900 } });
    const tools = many(3, (index) => shopTool({ url }, { server_label: `s${index}` }));
    const { status, error } = await callsign.attempt({ input: "Go", tools });
    expect([status, error.message]).toEqual([400, expect.stringContaining("allowed_tools")]);
  });

  it("is refused if a replayed list's schemas are larger than its own tools may be", async () => {
    const limits = { option_values: 500 };
    const { callsign, ask } = await startWithBulk([textReply()], { limits });
    const { status, error } = await callsign.attempt(ask({ input: [listOf(500), user("Go")] }));
    expect([status, error.message]).toEqual([400, expect.stringContaining("option_values")]);
  });

  it("is served at the limits on a list and its filter", async () => {
    const { callsign, engine, ask } = await startWithBulk([textReply()], {});
    const input = [listOf(1000), user("Go")];
    const allowed_tools = [...many(1000), ...many(1000)];
    const choice = { type: "mcp", server_label: "shop" };
    const tool_choice = { type: "allowed_tools", tools: many(500, () => choice) };

    const { output } = await callsign.create(ask({ input, tool_choice }, { allowed_tools }));
    expect(output).toMatchObject([{ type: "message" }]);
    expect(offeredBy(engine.requests[0])).toHaveLength(1000);
  });

  it("has its server listed again if a replayed list is too long", async () => {
    const { callsign, engine, ask } = await startWithBulk([textReply()], {});
    await callsign.create(ask({ input: [listOf(1001), user("Go")] }));
    expect(offeredBy(engine.requests[0])).toContain("mcp__shop__give");
  });

  it.each([
    ["call", (request) => [{ ...request, type: "mcp_call" }]],
    ["refused approval", (request, answer) => [request, { ...answer, approve: false }]],
  ])("may replay a %s whose arguments are too deep to be parsed", async (_, itemsOf) => {
    const { callsign, engine, ask } = await startWithBulk([textReply()], {});
    const given = `{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}`;
    const input = [user("Go"), ...itemsOf(...approved("mcp_1", given)), user("More")];

    await callsign.create(ask({ input }));
    expect(promptLines(engine)[1]).toMatch(
      /^assistant: mcp__shop__give\{"invalid_json":.{0,2000}$/,
    );
  });
});
