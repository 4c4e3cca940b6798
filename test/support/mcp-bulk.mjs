// An MCP server that sends as much as it is asked to, over all three transports. It is written
// without the SDK, so that it starts at once as a process and can send what the SDK would not.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const FILE = fileURLToPath(import.meta.url);
/** A blocked server ends by itself, but later than any test waits for that. */
const LIFETIME_MS = 180_000;

const fillers = new Map();

/** Replies of one size share their bytes, so that the server can send many at once. */
function filler(bytes) {
  if (!fillers.has(bytes)) fillers.set(bytes, Buffer.alloc(bytes, "x"));
  return fillers.get(bytes);
}

/** Each tool gives the pieces of its result's JSON. */
const TOOLS = {
  async give({ text = "", bytes = 0, waitMs = 0, depth = 0, values = 0 }) {
    await pause(waitMs);
    const extra = `${"[".repeat(depth + 1)}${"{},".repeat(values)}0${"]".repeat(depth + 1)}`;
    const start = `{"content":[{"type":"text","text":${JSON.stringify(text).slice(0, -1)}`;
    return [start, filler(bytes), `"}],"extra":${extra}}`];
  },
  /** Starts a child that ignores SIGTERM, writes both ids to a file, and then reads no input. */
  block({ file }) {
    const script = `process.on("SIGTERM", () => {}); setTimeout(() => {}, ${LIFETIME_MS})`;
    const child = spawn(process.execPath, ["--eval", script, ...process.argv.slice(2)], {
      stdio: "ignore",
    });
    writeFileSync(file, JSON.stringify([process.pid, child.pid]));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, LIFETIME_MS);
    process.exit();
  },
};

/** The first page has the real tools. Every page has one more, with a description of `pageBytes`. */
function pageOf(page, { pages = 1, pageBytes = 0, tools = 0 }) {
  const others = Array.from({ length: tools }, (_, index) => `tool_${index}`);
  const names = page === 0 ? [...Object.keys(TOOLS), ...others] : [];
  const listed = names.map((name) => `{"name":"${name}","inputSchema":{"type":"object"}},`);
  const cursor = page + 1 < pages ? `"nextCursor":"${page + 1}",` : "";
  const last = `{"name":"page_${page}","inputSchema":{"type":"object"},"description":"`;
  return [`{${cursor}"tools":[${listed.join("")}${last}`, filler(Number(pageBytes)), '"}]}'];
}

async function resultOf({ method, params }, options, onCall) {
  if (method === "tools/list") return pageOf(Number(params.cursor ?? 0), options);
  if (method === "tools/call") {
    onCall(params.arguments);
    return TOOLS[params.name](params.arguments);
  }
  const { protocolVersion } = params;
  const serverInfo = { name: "bulk", version: "1" };
  return [JSON.stringify({ protocolVersion, capabilities: { tools: {} }, serverInfo })];
}

/** The TypeScript SDK writes a response's id last, and Python's writes it first. This alternates. */
async function answer(message, options, write, onCall = () => {}) {
  const { id } = message;
  const result = await resultOf(message, options, onCall);
  if (id % 2 === 0) write([`{"jsonrpc":"2.0","id":${id},"result":`, ...result, "}"]);
  else write(['{"result":', ...result, `,"jsonrpc":"2.0","id":${id}}`]);
}

const writerTo =
  (stream, before = "", after = "") =>
  (pieces) => {
    for (const piece of [before, ...pieces, after]) stream.write(piece);
  };

const SSE = { "content-type": "text/event-stream" };
const eventsTo = (stream) => writerTo(stream, ': a " in a comment\r\ndata: ', "\r\n\r\n");

/**
 * Serves streamable HTTP at `/json` and `/events`, which differ in their replies' form, and the older
 * transport at `/sse`. A URL's query has the options of its listing.
 */
export async function startBulkServer(onCall) {
  const streams = new Map();
  let sessions = 0;

  async function handle(request, response) {
    const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
    const options = Object.fromEntries(searchParams);
    if (pathname === "/sse" && request.method === "GET") {
      const path = `/messages/${sessions++}`;
      streams.set(path, { options, write: eventsTo(response) });
      response.once("close", () => streams.delete(path));
      return response.writeHead(200, SSE).write(`event: endpoint\ndata: ${path}\n\n`);
    }
    if (pathname === "/sse" || request.method !== "POST") return response.writeHead(405).end();

    const message = await json(request);
    const stream = streams.get(pathname);
    if (stream || message.id === undefined) response.writeHead(202).end();
    if (message.id === undefined) return undefined;
    if (stream) return answer(message, stream.options, stream.write, onCall);

    const isJson = pathname === "/json";
    response.writeHead(200, isJson ? { "content-type": "application/json" } : SSE);
    await answer(message, options, isJson ? writerTo(response) : eventsTo(response), onCall);
    return response.end();
  }

  const server = createServer((request, response) =>
    handle(request, response).catch(() => response.destroy()),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;

  return {
    urls: { json: `${origin}/json`, events: `${origin}/events`, sse: `${origin}/sse` },
    closeIdle: () => server.closeIdleConnections(),
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}

/** The settings that run this server as a process, with these options for its listing. */
export const bulkCommand = (options = {}) => ({
  command: process.execPath,
  args: [FILE, JSON.stringify(options)],
});

if (process.argv[1] === FILE) {
  const options = JSON.parse(process.argv[2]);
  for await (const line of createInterface({ input: process.stdin })) {
    const message = JSON.parse(line);
    if (message.id !== undefined) void answer(message, options, writerTo(process.stdout, "", "\n"));
  }
  process.exit();
}
