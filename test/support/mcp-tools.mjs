import { fileURLToPath } from "node:url";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const text = (said) => ({ content: [{ type: "text", text: said }] });

/** A server made with the official SDK. It notes each call in `calls`. */
export function shopServer(calls = [], hangUp = () => process.exit()) {
  const server = new McpServer({ name: "shop", version: "1" });

  function add(name, inputSchema, run, annotations) {
    server.registerTool(
      name,
      { description: `Runs ${name}.`, inputSchema, annotations },
      (...given) => {
        calls.push([name, given[0]]);
        return run(...given);
      },
    );
  }

  add("price", { item: z.string() }, ({ item }) => text(`${item} costs 3`), { readOnlyHint: true });
  add("buy", { item: z.string() }, ({ item }) => text(`bought ${item}`));
  add("fail", {}, () => ({ ...text("out of stock"), isError: true }));
  add("hang", {}, () => new Promise(() => {}));
  add("drop", {}, () => new Promise(() => setTimeout(hangUp, 50)));
  add("flood", {}, () => text("x".repeat(200_000)));
  add("photo", {}, () => ({ content: [{ type: "image", data: "AAAA", mimeType: "image/png" }] }));
  add("token", {}, (_, { requestInfo }) => text(`You sent ${requestInfo.headers.authorization}`));
  add("process", {}, () => text(JSON.stringify({ pid: process.pid, env: process.env })));
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  // Like a server with a pool of connections, it does not end with its input.
  setTimeout(() => process.exit(), 60_000);
  await shopServer().connect(new StdioServerTransport());
}
