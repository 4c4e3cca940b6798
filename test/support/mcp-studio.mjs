import { fileURLToPath } from "node:url";
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

/** A PNG of one pixel. */
export const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

export const IMAGE = { type: "image", data: PIXEL, mimeType: "image/png" };
export const said = (text) => ({ type: "text", text });

const takes = (properties) => ({ type: "object", properties });
const STRING = { type: "string" };

/**
 * A server made with version 2 of the official SDK. It notes each call in `calls`. Its `run` only
 * pretends to run code: `set X` keeps X for as long as this server lives, and `get` prints it.
 */
export function studioServer({ calls = [], extraTools = [] } = {}) {
  let variable = "nothing";
  const tools = {
    /** Returns the result that it is given, as JSON. */
    give: [takes({ result: STRING }), ({ result }) => JSON.parse(result)],
    flood: [takes({}), () => ({ content: [said("x".repeat(200_000))] })],
    run: [
      takes({ code: STRING, files: { type: "array" } }),
      async ({ code }) => {
        if (code.startsWith("set ")) {
          await new Promise((resolve) => setTimeout(resolve, 30));
          variable = code.slice(4);
          return { content: [] };
        }
        if (code === "hang") return new Promise(() => {});
        if (code === "raise") return { content: [said("ZeroDivisionError")], isError: true };
        return { content: code === "plot" ? [said("Plotted."), IMAGE] : [said(variable)] };
      },
    ],
    draw: [
      takes({ prompt: STRING, size: STRING }),
      ({ prompt }) => ({ content: [prompt === "nothing" ? said("Out of paint.") : IMAGE] }),
    ],
  };

  const server = new Server({ name: "studio", version: "1" }, { capabilities: { tools: {} } });
  const listed = Object.entries(tools).map(([name, [inputSchema]]) => ({ name, inputSchema }));
  server.setRequestHandler("tools/list", () => ({ tools: [...extraTools, ...listed] }));
  server.setRequestHandler("tools/call", ({ params }) => {
    calls.push([params.name, params.arguments]);
    return tools[params.name][1](params.arguments);
  });
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log("A banner, which is no message.");
  serveStdio(() => studioServer(), { legacy: "reject" });
}
