import { McpServer } from "@modelcontextprotocol/server";
import { describe, expect, it } from "vitest";
import * as z from "zod";
import { startWithEngine } from "../support/callsign.ts";
import { callsReply, textReply } from "../support/chat-frames.ts";
import { startEngine, status } from "../support/engine.ts";
import { listen, offeredBy, promptLines, shopTool, uses } from "../support/mcp-server.ts";
import { gets, listenInNewRevision, said, startWithStudio } from "../support/mcp-studio.ts";

describe.each(["http", "stdio"])(
  "a server with only revision 2026-07-28, over %s,",
  (transport) => {
    it("is listed and called, within the limits on its replies", async () => {
      const answers = [gets({ content: [said("Found.")] }), uses("flood"), textReply()];
      const mcp = { turn_bytes: 100_000 };
      const { callsign, engine, ask } = await startWithStudio(answers, { transport, mcp });
      const { response } = await callsign.stream(ask());

      expect(response.output).toMatchObject([
        {
          type: "mcp_list_tools",
          tools: expect.arrayContaining([expect.objectContaining({ name: "give" })]),
        },
        { type: "mcp_call", status: "completed", output: "Found." },
        {
          type: "mcp_call",
          error: { message: expect.stringMatching(/was made.*mcp\.turn_bytes/) },
        },
        { type: "message" },
      ]);
      expect(promptLines(engine)[2]).toBe("tool: Found.");
    });
  },
);

describe("a server with only revision 2026-07-28", () => {
  it("is not followed to a URL that is not allowed", async () => {
    const hidden = await listenInNewRevision(() => new McpServer({ name: "a", version: "1" }));
    const front = await listen((request, reply) =>
      request.headers["mcp-method"]
        ? reply.writeHead(307, { location: hidden.url }).end()
        : reply.writeHead(400).end(),
    );
    const { callsign } = await startWithEngine([textReply()], { mcp: { allow: [front.url] } });
    const { output } = await callsign.create({ input: "Go", tools: [shopTool(front)] });

    expect(front.requests.map((headers) => headers["mcp-method"])).toContain("server/discover");
    expect(output[0]).toMatchObject({ tools: [], error: expect.any(String) });
    expect(hidden.requests).toEqual([]);
  });

  it.each(["north", " Zürich\n"])(
    "gets the argument %j in a header too, listed or not",
    async (region) => {
      const { url } = await listenInNewRevision(() => {
        const server = new McpServer({ name: "shop", version: "1" });
        const inputSchema = z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) });
        server.registerTool("stock", { inputSchema }, (given) => ({
          content: [said(given.region)],
        }));
        return server;
      });
      const round = [uses("stock", { region }), textReply()];
      const mcp = { servers: { shop: { url } } };
      const { callsign } = await startWithEngine([...round, ...round], { mcp });

      const request = { input: "Go", tools: [shopTool({})] };
      const first = await callsign.create(request);
      const second = await callsign.create({ ...request, previous_response_id: first.id });
      expect([first.output[1].output, second.output[0].output]).toEqual([region, region]);
    },
  );
});

it("a server with only a later revision has its own refusal shown", async () => {
  const error = { code: -32_022, message: "Unsupported", data: { supported: ["2099-01-01"] } };
  const server = await startEngine(status(400, { jsonrpc: "2.0", id: null, error }));
  const mcp = { servers: { shop: { url: server.url } } };
  const { callsign } = await startWithEngine([textReply()], { mcp });
  const { output } = await callsign.create({ input: "Go", tools: [shopTool({})] });
  expect(output[0].error).toContain("2099-01-01");
});

describe("one odd tool does not cost a server its list", () => {
  const inputSchema = { type: "object" };
  const ODD = [
    { name: "lost", inputSchema, outputSchema: { type: "object", $ref: "#/$defs/missing" } },
    { name: "remote", inputSchema, outputSchema: { $ref: "schema.json" } },
    { name: "wrong", inputSchema, outputSchema: "text" },
    { name: "broken", inputSchema: { type: "object", properties: { a: { $ref: "#/no" } } } },
    { name: "bare" },
    { name: "bare", inputSchema },
    { inputSchema },
  ];
  const OFFERED = ["lost", "remote", "wrong", "broken", "bare"].map((name) => `mcp__shop__${name}`);

  it("in revision 2026-07-28", async () => {
    const { callsign, engine, ask } = await startWithStudio([textReply()], { extraTools: ODD });
    await callsign.create(ask());
    expect(offeredBy(engine.requests[0]).slice(0, 6)).toEqual([...OFFERED, "mcp__shop__give"]);
  });

  it("in an older revision, and such tools can be called", async () => {
    const server = await startEngine((response, { id, method, params } = {}) => {
      if (id === undefined) return status(method ? 202 : 405, "")(response);
      const serverInfo = { name: "old", version: "1" };
      const result = {
        initialize: { protocolVersion: "2024-11-05", capabilities: {}, serverInfo },
        "tools/list": { tools: ODD },
        "tools/call": { content: [said(`Ran ${params.name}.`)] },
      }[method];
      return status(200, { jsonrpc: "2.0", id, result })(response);
    });
    const answers = [callsReply(["mcp__shop__lost"], ["mcp__shop__broken", { a: 1 }]), textReply()];
    const mcp = { servers: { shop: { url: server.url } } };
    const { callsign, engine } = await startWithEngine(answers, { mcp });
    await callsign.create({ input: "Go", tools: [shopTool({})] });

    expect(offeredBy(engine.requests[0])).toEqual(OFFERED);
    expect(promptLines(engine).slice(2)).toEqual(["tool: Ran lost.", "tool: Ran broken."]);
  });
});
