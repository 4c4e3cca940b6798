import { WebSocket } from "ws";
import { authorizationOf } from "./tenants.ts";
import { PATIENCE_MS } from "./waiting.ts";

export const TERMINAL_EVENT = /^response\.(completed|incomplete|failed)$/;

export function openSocket(origin, tenant) {
  const url = `${origin.replace("http", "ws")}/v1/responses`;
  const headers = authorizationOf(tenant);
  return new WebSocket(url, { headers, maxPayload: 0 }).on("error", () => {});
}

/**
 * Like `ask` for a streamed turn, but over a WebSocket that later turns reuse. The frames are given
 * as the text of an event stream, and a refusal as HTTP would have sent it.
 */
export async function askOnSocket(life, body, manner) {
  const socket = takeSocket(life);
  const reply = { status: undefined, text: "", isCut: true, hasHung: false };
  const leave = () => socket.terminate();
  let end;
  const ended = new Promise((resolve) => {
    end = resolve;
  });

  const timer = setTimeout(() => {
    reply.hasHung = manner.leavesAfterMs === undefined;
    leave();
  }, manner.leavesAfterMs ?? PATIENCE_MS);

  function send() {
    const text = JSON.stringify({ type: "response.create", ...body });
    if (manner.sendsHalf) socket.send(text.slice(0, text.length / 2), { fin: false }, leave);
    else socket.send(text);
  }

  function hear(data) {
    const frame = JSON.parse(data);
    if (frame.type === "error" && frame.status)
      return finish({ status: frame.status, text: String(data) });

    const event = `event: ${frame.type}\ndata: ${data}\n\n`;
    if (manner.deafUntil && reply.status === undefined) {
      socket.pause();
      manner.deafUntil.then(() => socket.resume());
    }
    Object.assign(reply, { status: 200, text: reply.text + event });

    if (TERMINAL_EVENT.test(frame.type)) finish({ text: `${reply.text}data: [DONE]\n\n` });
    else if (manner.leavesAt?.test(event)) socket.off("message", hear).terminate();
  }

  function finish(fields) {
    Object.assign(reply, fields, { isCut: false });
    // The router may have decided to drop a client that did not read.
    if (manner.deafUntil) leave();
    else life.idleSockets.add(socket);
    end();
  }

  socket.on("message", hear).once("close", end);
  if (socket.readyState === socket.OPEN) send();
  else socket.once("open", send);

  await ended;
  clearTimeout(timer);
  socket.off("message", hear).off("close", end);
  return reply;
}

function takeSocket({ origin, idleSockets }) {
  for (const socket of idleSockets) {
    idleSockets.delete(socket);
    if (socket.readyState === socket.OPEN) return socket;
  }
  return openSocket(origin, "agents");
}
