import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { onTestFinished } from "vitest";
import { startWithEngine } from "./callsign.ts";
import { callsReply } from "./chat-frames.ts";
import { bulkCommand, startBulkServer } from "./mcp-bulk.mjs";
import { shopServer } from "./mcp-tools.mjs";

export const SHOP_COMMAND = {
  command: process.execPath,
  args: [fileURLToPath(new URL("mcp-tools.mjs", import.meta.url))],
};

/** A loopback server for one test. It keeps the headers of each request. */
export async function listen(handle) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.headers);
    return handle(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, requests };
}

/** The shop, over streamable HTTP or over the older SSE transport. */
export async function startShop(transport = "http") {
  const calls = [];
  const streams = new Map();

  async function overHttp(request, response) {
    const own = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await shopServer(calls, () => response.destroy()).connect(own);
    await own.handleRequest(request, response);
  }

  function overSse(request, response) {
    if (request.method === "GET") {
      const own = new SSEServerTransport("/messages", response);
      streams.set(`/messages?sessionId=${own.sessionId}`, own);
      return shopServer(calls, () => response.destroy()).connect(own);
    }
    const own = streams.get(request.url);
    return own ? own.handlePostMessage(request, response) : response.writeHead(405).end();
  }

  return { ...(await listen(transport === "http" ? overHttp : overSse)), calls };
}

export const shopTool = ({ url }, fields) => ({
  type: "mcp",
  server_label: "shop",
  server_url: url,
  require_approval: "never",
  ...fields,
});

/** The router, a mock engine, and a shop that requests may name. `ask` makes such a request. */
export async function startWithShop(answers, { transport, mcp, ...settings } = {}) {
  const shop = await startShop(transport);
  const started = await startWithEngine(answers, {
    mcp: { allow: [shop.url], ...mcp },
    ...settings,
  });
  const ask = (fields, tool) => ({ input: "Go", tools: [shopTool(shop, tool)], ...fields });
  return { ...started, shop, ask };
}

export const BULK_TRANSPORTS = ["json", "events", "sse", "stdio"];

/**
 * The router and a mock engine, with the server of `mcp-bulk.mjs` configured as "shop". `calls` has
 * the arguments of each call, except over stdio.
 */
export async function startWithBulk(answers, { transport = "json", listing, mcp, ...settings }) {
  const calls = [];
  const { urls, stop } = await startBulkServer((given) => calls.push(given));
  onTestFinished(stop);

  const url = `${urls[transport]}?${new URLSearchParams(listing)}`;
  const servers = { shop: transport === "stdio" ? bulkCommand(listing) : { url } };
  const started = await startWithEngine(answers, {
    mcp: { servers, allow: Object.values(urls), ...mcp },
    ...settings,
  });
  const ask = (fields, tool) => ({ input: "Go", tools: [shopTool({}, tool)], ...fields });
  return { ...started, calls, ask, url };
}

/** The engine's reply that calls one tool of the shop. */
export const uses = (name, given = {}) => callsReply([`mcp__shop__${name}`, given]);

export const offeredBy = ({ body }) => (body.tools ?? []).map((tool) => tool.function.name);

/** Each message of the engine's last prompt, in a line. */
export function promptLines({ lastBody }) {
  return lastBody.messages.map(({ role, content, tool_calls }) => {
    const calls = tool_calls?.map(({ function: { name, arguments: given } }) => `${name}${given}`);
    return `${role}: ${calls?.join(" ") ?? content}`;
  });
}
