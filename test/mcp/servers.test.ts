import { describe, expect, it, vi } from "vitest";
import { eventually } from "../store/replicas.ts";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import { callsReply, textReply } from "../support/chat-frames.ts";
import { rowsOf, temporaryDatabase } from "../support/database.ts";
import { status } from "../support/engine.ts";
import { typesOf } from "../support/items.ts";
import { isRunning } from "../support/mcp-processes.ts";
import {
  listen,
  offeredBy,
  promptLines,
  SHOP_COMMAND,
  shopTool,
  startShop,
  startWithShop,
  uses,
} from "../support/mcp-server.ts";

const redirectTo = ({ url }) => listen((_, reply) => reply.writeHead(307, { location: url }).end());

describe("a request's server_url", () => {
  it.each([
    ["another port", (_, other) => other],
    ["another path", (url) => `${url}/more`],
    ["a path that climbs out", (url) => `${url}/../admin`],
    [
      "the allowed URL as a user name",
      (url, other) => other.replace("//", `//${new URL(url).host}@`),
    ],
    ["a password", (url) => url.replace("//", "//me:hunter2@")],
    ["no URL", () => "node server.js"],
  ])("is refused, and nothing contacted, with %s", async (_, urlOf) => {
    const other = await startShop();
    const { callsign, engine, shop, ask } = await startWithShop([textReply()]);
    const server_url = urlOf(shop.url, other.url);
    const { status, error } = await callsign.attempt(ask({}, { server_url }));

    expect([status, error.param]).toEqual([400, "tools[0].server_url"]);
    expect(error.message).toContain("mcp.allow");
    expect(error.message).not.toContain("hunter2");
    expect([shop, other, engine].flatMap(({ requests }) => requests)).toEqual([]);
  });

  it("is not followed to a URL that is not allowed", async () => {
    const shop = await startShop();
    const front = await redirectTo(shop);
    const { callsign } = await startWithEngine([textReply()], { mcp: { allow: [front.url] } });
    const { response, events } = await callsign.stream({ input: "Go", tools: [shopTool(front)] });

    expect(response.status).toBe("completed");
    expect(response.output[0]).toMatchObject({
      tools: [],
      error: expect.stringContaining("mcp.allow"),
    });
    expect(typesOf(events)).toContain("response.mcp_list_tools.failed");
    expect(shop.requests).toEqual([]);
  });

  it("is followed to another allowed origin, without its credentials", async () => {
    const shop = await startShop();
    const front = await redirectTo(shop);
    const mcp = { allow: [front.url, shop.url] };
    const { callsign } = await startWithEngine([textReply()], { mcp });
    const tools = [shopTool(front, { authorization: "token-1", headers: { "X-Key": "token-2" } })];

    expect((await callsign.create({ input: "Go", tools })).output[0].tools).not.toEqual([]);
    expect(front.requests[0]).toMatchObject({
      authorization: "Bearer token-1",
      "x-key": "token-2",
    });
    expect(JSON.stringify(shop.requests)).not.toContain("token-");
  });

  it("is not left for an SSE endpoint on another origin", async () => {
    const other = await startShop();
    const front = await listen((request, reply) => {
      if (request.method !== "GET") return reply.writeHead(405).end();
      reply.writeHead(200, { "content-type": "text/event-stream" });
      reply.write(`event: endpoint\ndata: ${other.url}\n\n`);
    });
    const { callsign } = await startWithEngine([textReply()], { mcp: { allow: [front.url] } });
    const response = await callsign.create({ input: "Go", tools: [shopTool(front)] });

    expect(response.output[0].error).toContain("origin");
    expect(other.requests).toEqual([]);
  });
});

describe("a session that is lost", () => {
  it("fails its call at once over SSE, and the next call begins another", async () => {
    const answers = [uses("drop"), uses("price", { item: "tea" }), textReply()];
    const { callsign, ask } = await startWithShop(answers, { transport: "sse" });
    const { output } = await callsign.create(ask());
    expect(output.slice(1, 3)).toMatchObject([{ status: "failed" }, { output: "tea costs 3" }]);
  });
});

describe("a server's credentials", () => {
  it.each([{}, { background: true }])("reach it and nothing else, with %j", async (fields) => {
    const db = temporaryDatabase();
    const { callsign, engine, shop, ask } = await startWithShop([uses("token"), textReply()], {
      db,
    });
    const { text, response } = await callsign.stream(
      ask(fields, {
        server_url: `${shop.url}?key=secret-one`,
        authorization: "secret-two",
        headers: { "x-key": "secret-three" },
      }),
    );

    expect(response.output[1].output).toBe("You sent Bearer [redacted]");
    expect(shop.requests[0]["x-key"]).toBe("secret-three");
    const bodies = engine.requests.map(({ body }) => body);
    expect(JSON.stringify([text, bodies, callsign.logs, rowsOf(db)])).not.toContain("secret-");
  });

  it("garble no result if they are a short placeholder", async () => {
    const { callsign, ask } = await startWithShop([uses("price", { item: "tea" }), textReply()]);
    expect((await callsign.create(ask({}, { authorization: "t" }))).output[1].output).toBe(
      "tea costs 3",
    );
  });

  it("are hidden in its error, and in a refusal", async () => {
    const echo = await listen((request, reply) =>
      reply.writeHead(401).end(`Bad ${request.headers.authorization}`),
    );
    const { callsign } = await startWithEngine([textReply()], { mcp: { allow: [echo.url] } });
    const send = (authorization) =>
      callsign.attempt({ input: "Go", tools: [shopTool(echo, { authorization })] });

    const [failed, refused] = [await send("secret-one"), await send("secret-two\n")];
    expect(failed.body.output[0].error).toContain("Bad");
    expect(refused.error.param).toBe("tools[0].authorization");
    expect(failed.text + refused.text).not.toContain("secret-");
  });
});

describe("a server in the configuration", () => {
  it("runs as a process that gets only its own variables, and ends with the turn", async () => {
    vi.stubEnv("ROUTER_SECRET", "hidden");
    const mcp = { servers: { shop: { ...SHOP_COMMAND, env: { SHOP: "open" } } } };
    const { callsign } = await startWithEngine([uses("process"), textReply()], { mcp });
    const response = await callsign.create({ input: "Go", tools: [shopTool({})] });
    vi.unstubAllEnvs();

    const { pid, env } = JSON.parse(response.output[1].output);
    expect([env.SHOP, env.ROUTER_SECRET]).toEqual(["open", undefined]);
    await eventually(() => expect(isRunning(pid)).toBe(false));
  });

  it("is ended even behind a wrapper", async () => {
    const args = ["-c", '"$0" "$1"; true', SHOP_COMMAND.command, ...SHOP_COMMAND.args];
    const mcp = { servers: { shop: { command: "sh", args } } };
    const { callsign } = await startWithEngine([uses("process"), textReply()], { mcp });
    const { output } = await callsign.create({ input: "Go", tools: [shopTool({})] });

    await eventually(() => expect(isRunning(JSON.parse(output[1].output).pid)).toBe(false));
  });

  it("leaves no helper behind when it exits by itself", async () => {
    const script = 'sleep 60 >/dev/null </dev/null & HELPER=$! exec "$0" "$1"';
    const args = ["-c", script, SHOP_COMMAND.command, ...SHOP_COMMAND.args];
    const mcp = { servers: { shop: { command: "sh", args } } };
    const { callsign } = await startWithEngine([uses("process"), uses("drop"), textReply()], {
      mcp,
    });
    const { output } = await callsign.create({ input: "Go", tools: [shopTool({})] });

    const helper = Number(JSON.parse(output[1].output).env.HELPER);
    expect(helper).toBeGreaterThan(1);
    await eventually(() => expect(isRunning(helper)).toBe(false));
  });

  it("that exits during a call fails the call", async () => {
    const mcp = { servers: { shop: SHOP_COMMAND } };
    const { callsign } = await startWithEngine([uses("drop"), textReply()], { mcp });
    const { output } = await callsign.create({ input: "Go", tools: [shopTool({})] });
    expect(output[1].error.message).toContain("closed");
  });

  it("is the only kind that can be a process", async () => {
    const { callsign } = await startWithEngine([textReply()]);
    const { status, error } = await callsign.attempt({
      input: "Go",
      tools: [shopTool({}, SHOP_COMMAND)],
    });
    expect([status, error.param]).toEqual([400, "tools[0].server_label"]);
  });

  it("that cannot start is a failed listing", async () => {
    const mcp = { servers: { shop: { command: "no-such-program" } } };
    const { callsign } = await startWithEngine([textReply()], { mcp });
    const { output } = await callsign.create({ input: "Go", tools: [shopTool({})] });
    expect(output).toMatchObject([
      { error: expect.stringContaining("ENOENT") },
      { type: "message" },
    ]);
  });

  it("keeps its headers from a request that names a URL under its label", async () => {
    const own = await startShop();
    const mcp = { servers: { shop: { url: own.url, headers: { "X-Key": "ours" } } } };
    const { callsign, shop, ask } = await startWithShop([textReply()], { mcp });
    await callsign.create(ask());
    await callsign.create(ask({}, { server_url: undefined, headers: { "x-key": "theirs" } }));
    expect([shop.requests[0]["x-key"], own.requests[0]["x-key"]]).toEqual([undefined, "ours"]);
  });

  it.each([
    [{ allow: ["localhost"] }, "mcp.allow[0]"],
    [{ servers: { shop: {} } }, "'url' or a 'command'"],
    [{ web_search: { server: "none", tool: "find" } }, "mcp.web_search.server"],
  ])("stops the start with %j", async (mcp, named) => {
    await expect(startCallsign({ mcp })).rejects.toThrow(named);
  });
});

describe("web_search, bound to an MCP tool", () => {
  async function startSearching(tool, next = textReply()) {
    const shop = await startShop();
    const web_search = { server: "shop", tool, argument: "item" };
    const mcp = { servers: { shop: { url: shop.url } }, web_search };
    return startWithEngine([callsReply(["web_search", { query: "tea" }]), next], { mcp });
  }

  it.each(["web_search", "web_search_preview"])(
    "appears as a web_search_call for %s",
    async (type) => {
      const { callsign, engine } = await startSearching("price");
      const { response, events, headers } = await callsign.stream({
        input: "Go",
        tools: [{ type }],
      });

      expect(response.output).toMatchObject([
        { type: "web_search_call", status: "completed", action: { type: "search", query: "tea" } },
        { type: "message" },
      ]);
      expect(typesOf(events).filter((each) => each.includes("web_search"))).toEqual(
        ["in_progress", "searching", "completed"].map(
          (stage) => `response.web_search_call.${stage}`,
        ),
      );
      expect([...headers.keys()].join()).not.toContain("omitted");
      expect(offeredBy(engine.requests[0])).toEqual(["web_search"]);

      await callsign.create({ input: "More", previous_response_id: response.id });
      expect(promptLines(engine).slice(1, 3)).toEqual([
        'assistant: web_search{"query":"tea"}',
        "tool: tea costs 3",
      ]);
    },
  );

  it("leaves a later failure its HTTP status, since a search may be repeated", async () => {
    const { callsign, engine } = await startSearching("price", status(429, "Slow down."));
    const reply = await callsign.attempt({ input: "Go", tools: [{ type: "web_search" }] });

    expect(promptLines(engine).at(-1)).toBe("tool: tea costs 3");
    expect(reply.status).toBe(429);
  });

  it("fails as a call, and not as a turn", async () => {
    const { callsign, engine } = await startSearching("fail");
    const response = await callsign.create({ input: "Go", tools: [{ type: "web_search" }] });
    expect([response.status, response.output[0].status]).toEqual(["completed", "failed"]);
    expect(promptLines(engine).at(-1)).toContain("out of stock");
  });
});
