/** A Chat Completions engine that writes each frame by itself. It takes its port as an argument. */
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { SCRIPTS, saidBy, wordsOf } from "./scripts.ts";

const HEAD = {
  id: "chatcmpl-8f3a1c9d2b7e4f60a1b2c3d4e5f60718",
  created: 1_790_000_000,
  model: "m",
};
const USAGE = { prompt_tokens: 12, completion_tokens: 7, total_tokens: 19 };

const frameOf = (fields: object) =>
  Buffer.from(
    `data: ${JSON.stringify({ ...HEAD, object: "chat.completion.chunk", ...fields })}\n\n`,
  );

const deltaOf = (delta: object, finish_reason: string | null = null) =>
  frameOf({ choices: [{ index: 0, delta, logprobs: null, finish_reason }] });

function framesOf(script): Buffer[] {
  const calls = (script.calls ?? []).flatMap((pieces, index) => [
    { index, id: `call_${index}`, type: "function", function: { name: "tool_0", arguments: "" } },
    ...pieces.map((piece) => ({ index, function: { arguments: piece } })),
  ]);
  return [
    deltaOf({ role: "assistant", content: "" }),
    ...wordsOf(script).map((content) => deltaOf({ content })),
    ...calls.map((call) => deltaOf({ tool_calls: [call] })),
    deltaOf({}, calls.length > 0 ? "tool_calls" : "stop"),
    frameOf({ choices: [], usage: USAGE }),
  ];
}

const framesByModel = new Map<string, Buffer[]>();

async function stream(model: string, response): Promise<void> {
  const script = SCRIPTS[model];
  const frames = framesByModel.get(model) ?? framesOf(script);
  framesByModel.set(model, frames);

  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const frame of frames) {
    if (response.destroyed) return;
    response.write(frame);
    // Node would gather the writes of one tick into one packet.
    response.socket?.uncork();
    if (response.writableNeedDrain) await once(response, "drain");
    if (script.gapMs) await pause(script.gapMs);
  }
  response.end("data: [DONE]\n\n");
}

const server = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  // Searched and not parsed, to leave the cores to what is being measured.
  const body = (await buffer(request)).toString("latin1");
  const [, model] = /"model": ?"([\w-]+)"/.exec(body) ?? [];
  if (!SCRIPTS[model]) return response.writeHead(404).end();
  if (/"stream": ?true/.test(body)) return stream(model, response);

  const message = { role: "assistant", content: saidBy(SCRIPTS[model]) };
  const choices = [{ index: 0, message, finish_reason: "stop" }];
  response.setHeader("content-type", "application/json");
  return response.end(
    JSON.stringify({ ...HEAD, object: "chat.completion", choices, usage: USAGE }),
  );
});
server.listen({ port: Number(process.argv[2]), host: "127.0.0.1", backlog: 2048 });
