/**
 * An engine of Chat Completions and Responses that writes each frame by itself. It takes its port as
 * an argument.
 */
import { randomBytes } from "node:crypto";
import { createServer } from "node:http";
import { countSteps } from "../agent.ts";
import { chainScript, SCRIPTS } from "../scripts.ts";
import { chatReply } from "./chat-reply.ts";
import { pace } from "./pace.ts";
import { SERIAL } from "./reply.ts";
import { responsesReply } from "./responses-reply.ts";

const ROUTES = { "/v1/chat/completions": chatReply, "/v1/responses": responsesReply };

const MODELS = JSON.stringify({
  object: "list",
  data: Object.keys(SCRIPTS).map((id) => ({ id, object: "model", created: 0, owned_by: "mock" })),
});

/** A frame as a chunk of HTTP, so that it can go straight to the socket. */
function chunkOf(frame: string): string | Buffer {
  const chunk = `${frame.length.toString(16)}\r\n${frame}\r\n`;
  return chunk.includes(SERIAL) ? chunk : Buffer.from(chunk);
}

const replies = new Map();

/** The reply to a chain names the number of steps that arrived, which its client then checks. */
function replyTo(path: string, model: string, body: string) {
  const steps = model === "chain" ? countSteps(body) : undefined;
  const key = `${path} ${model} ${steps}`;
  if (!replies.has(key)) {
    const script = steps === undefined ? SCRIPTS[model] : chainScript(steps);
    const { head, deltas, tail, json } = ROUTES[path](model, script);
    replies.set(key, {
      head: head.map(chunkOf),
      deltas: deltas.map(chunkOf),
      tail: tail.map(chunkOf),
      json,
    });
  }
  return replies.get(key);
}

function stream({ head, deltas, tail }, gapMs, serial: string, response): void {
  const { socket } = response;
  const write = (chunk) =>
    socket.write(typeof chunk === "string" ? chunk.replaceAll(SERIAL, serial) : chunk);
  let sent = 0;

  function step(): boolean {
    if (socket.destroyed) return false;
    write(deltas[sent++]);
    if (sent < deltas.length) return true;
    tail.forEach(write);
    response.end();
    return false;
  }

  response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
  head.forEach(write);
  if (gapMs) pace(gapMs, step);
  else while (step());
}

function answer({ url }, body: string, response): void {
  const sendJson = (text: string) =>
    response.setHeader("content-type", "application/json").end(text);
  // The body is searched and not parsed, to leave the cores to what is being measured.
  const [, model] = /"model": ?"([\w-]+)"/.exec(body) ?? [];
  const serial = randomBytes(SERIAL.length / 2).toString("hex");

  if (url === "/v1/models") sendJson(MODELS);
  else if (url === "/health") sendJson("{}");
  else if (!ROUTES[url] || !SCRIPTS[model]) response.writeHead(404).end();
  else if (/"stream": ?true/.test(body)) {
    stream(replyTo(url, model, body), SCRIPTS[model].gapMs, serial, response);
  } else sendJson(replyTo(url, model, body).json.replaceAll(SERIAL, serial));
}

createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
  const pieces = [];
  request.on("data", (piece) => pieces.push(piece));
  request.on("end", () => answer(request, Buffer.concat(pieces).toString("latin1"), response));
}).listen({ port: Number(process.argv[2]), host: "127.0.0.1", backlog: 2048 });
