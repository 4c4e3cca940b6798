import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as pause } from "node:timers/promises";
import { callsReply, finish, say, textReply } from "../../../test/support/chat-frames.ts";
import { toEvent } from "../engine.ts";
import { MCP_TRANSPORTS } from "../script.ts";
import { SSE } from "../upstream-faults.ts";
import { OTHER_BACKENDS } from "./other-backends.ts";

const PACE_MS = 20;
const DELTA = toEvent(say(" word"));
const HAS_RESULT = '"role":"tool"';

const send = (response, frames) => response.end(frames.map(toEvent).join(""));

/** Makes these calls, and answers once it has their results. */
const calling =
  (...calls) =>
  (response, hasResult) =>
    send(response, hasResult ? textReply() : callsReply(...calls));

function behavioursAt({ bytes, count, ms }, folder) {
  const flood = (server) => Array(count(50)).fill([`mcp__${server}__give`, { bytes: bytes(7e6) }]);
  return {
    quick: (response) => send(response, textReply()),
    async slow(response) {
      await pause(ms(3000));
      send(response, textReply());
    },
    async paced(response) {
      for (let sent = 0; sent < ms(5000) / PACE_MS && !response.destroyed; sent++) {
        response.write(DELTA);
        await pause(PACE_MS);
      }
      send(response, finish());
    },
    backtracks: calling(["tool_0", { text: `${"a".repeat(40)}!` }]),
    waits: calling(["mcp__stdio__give", { waitMs: ms(1000) }]),
    blocks: calling(["mcp__stdio__block", { file: `${folder}/blocked` }]),
    ...Object.fromEntries(
      Object.entries(OTHER_BACKENDS).map(([name, { frames }]) => [
        name,
        (response) => send(response, frames),
      ]),
    ),
    ...Object.fromEntries(
      MCP_TRANSPORTS.map((server) => [`floods-${server}`, calling(...flood(server))]),
    ),
  };
}

/** An upstream for each behaviour, whose model has its name. None parses or keeps what it is sent. */
export async function startEngine(size, folder) {
  const behaviours = behavioursAt(size, folder);

  async function answer(request, response) {
    if (request.method !== "POST") return response.end('{"data":[]}');
    let hasResult = false;
    let before = Buffer.alloc(0);
    for await (const chunk of request) {
      const seam = Buffer.concat([before, chunk.subarray(0, HAS_RESULT.length)]);
      hasResult ||= seam.includes(HAS_RESULT) || chunk.includes(HAS_RESULT);
      before = chunk.subarray(-HAS_RESULT.length);
    }
    return behaviours[request.url.split("/")[1]](response.writeHead(200, SSE), hasResult);
  }

  const server = createServer({ keepAliveTimeout: 0 }, (request, response) =>
    answer(request, response).catch(() => response.destroy()),
  );
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;

  return {
    upstreams: Object.keys(behaviours).map((name) => ({
      name,
      urls: [`${origin}/${name}/v1`],
      models: [name],
      ...OTHER_BACKENDS[name]?.settingsIn(folder),
    })),
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
