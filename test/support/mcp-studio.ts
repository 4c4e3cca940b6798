import { fileURLToPath } from "node:url";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { startWithEngine } from "./callsign.ts";
import { listen, shopTool, uses } from "./mcp-server.ts";
import { studioServer } from "./mcp-studio.mjs";

export { IMAGE, PIXEL, said } from "./mcp-studio.mjs";

export const STUDIO_COMMAND = {
  command: process.execPath,
  args: [fileURLToPath(new URL("mcp-studio.mjs", import.meta.url))],
};

/** Serves a server of the SDK's version 2 over HTTP, in revision 2026-07-28 and no other. */
export const listenInNewRevision = (makeServer) =>
  listen(toNodeHandler(createMcpHandler(makeServer, { legacy: "reject" })));

export const BINDINGS = {
  web_search: { server: "shop", tool: "give", argument: "result" },
  code_interpreter: { server: "shop", tool: "run" },
  image_generation: { server: "shop", tool: "draw" },
};

/**
 * The router and a mock engine, with the studio configured as "shop" and all three tools bound to
 * it. `ask` makes a request that names it as an MCP server.
 */
export async function startWithStudio(
  answers,
  { transport = "http", extraTools, mcp, ...settings } = {},
) {
  const calls = [];
  const { url } = await listenInNewRevision(() => studioServer({ calls, extraTools }));
  const servers = { shop: transport === "stdio" ? STUDIO_COMMAND : { url } };
  const started = await startWithEngine(answers, {
    mcp: { servers, ...BINDINGS, ...mcp },
    ...settings,
  });
  const ask = (fields) => ({ input: "Go", tools: [shopTool({})], ...fields });
  return { ...started, calls, ask };
}

/** The engine's reply that makes the studio return this result. */
export const gets = (result) => uses("give", { result: JSON.stringify(result) });
