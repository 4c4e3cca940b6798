import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import * as z from "zod";
import { listen } from "../../../test/support/mcp-server.ts";

export const PAGE = { title: "Tea", url: "https://shop.test/tea" };
export const PAGE_TEXT = "A pound costs 3.";

/** Starts an MCP server whose search always finds one page. `mcp` is the setting that binds it. */
export async function startSearchServer() {
  const queries = [];
  const text = `Title: ${PAGE.title}\nURL: ${PAGE.url}\n${PAGE_TEXT}`;

  const { url } = await listen(async (request, response) => {
    const server = new McpServer({ name: "search", version: "1" });
    server.registerTool("find", { inputSchema: { query: z.string() } }, ({ query }) => {
      queries.push(query);
      return { content: [{ type: "text", text }] };
    });
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  const mcp = { servers: { web: { url } }, web_search: { server: "web", tool: "find" } };
  return { mcp, queries };
}
