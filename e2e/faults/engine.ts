import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { callsReply, finish, fragment, say } from "../../test/support/chat-frames.ts";
import { diceFor } from "./dice.ts";
import { mcpCallFor, readOrder, replyTo, textsOfMessages } from "./script.ts";
import { SSE, UPSTREAM_FAULTS } from "./upstream-faults.ts";

/** Far more than the sockets between an engine and a client can hold. */
export const FLOOD_BYTES = 64 * 1024 * 1024;

export const toEvent = (frame) =>
  `data: ${typeof frame === "string" ? frame : JSON.stringify(frame)}\n\n`;
const FLOOD_EVENT = toEvent(say("flood ".repeat(1000)));

/** A Chat Completions upstream that does what the last message orders. */
export async function startEngine(seed) {
  const failedOnce = new Set();
  const floods = new Map();
  let open = 0;

  async function answer(request, response) {
    if (request.method !== "POST") return response.end('{"data":[]}');
    const { messages, tools } = await json(request);
    const context = textsOfMessages(messages);
    const order = readOrder(context.at(-1));
    if (order.server) return callServer(response, order, tools);
    if (order.floods) return flood(response, floods.get(order.key));

    const { body, ending } = eventsOf(replyTo(order, context));
    const dice = diceFor(seed, "engine", order.key);
    if (order.fault && !failedOnce.delete(order.key)) {
      if (order.isPassing) failedOnce.add(order.key);
      const half = body.slice(0, 1 + dice.below(body.length - 1)).join("");
      return UPSTREAM_FAULTS[order.fault](response, half, dice);
    }

    response.writeHead(200, SSE);
    while (order.isSlow && body.length > 0) {
      response.write(body.shift());
      await pause(dice.below(10));
    }
    return response.end([...body, ...ending].join(""));
  }

  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    open++;
    response.once("close", () => open--);
    // A router that is killed leaves its request unfinished.
    answer(request, response).catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    openRequests: () => open,
    closeIdle: () => server.closeIdleConnections(),
    /** Settles when the router hangs up on this turn's flood, with the bytes that it had taken. */
    floodEnded: (key) => new Promise((resolve) => floods.set(key, resolve)),
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}

/** The turn fails if the server's tools could not be listed, as it does if the call fails. */
function callServer(response, order, tools) {
  const name = `mcp__${order.server}__give`;
  if (!tools.some((tool) => tool.function.name === name)) return response.writeHead(500).end();
  const [given] = mcpCallFor(order);
  return response.writeHead(200, SSE).end(callsReply([name, given]).map(toEvent).join(""));
}

function eventsOf([text, ...calls]) {
  const frames = [
    ...text.split(/(?= )/).map(say),
    ...calls.flatMap((args, index) => [
      fragment({ index, id: `native_${index}`, name: "get_weather", args: args.slice(0, 9) }),
      fragment({ index, args: args.slice(9) }),
    ]),
  ];
  const ending = finish(calls.length > 0 ? "tool_calls" : "stop");
  return { body: frames.map(toEvent), ending: ending.map(toEvent) };
}

function flood(response, ended) {
  let bytes = 0;
  function pour() {
    while (bytes < FLOOD_BYTES) {
      bytes += FLOOD_EVENT.length;
      if (!response.write(FLOOD_EVENT)) return;
    }
  }
  response.writeHead(200, SSE).on("drain", pour);
  response.once("close", () => ended(bytes));
  pour();
}
