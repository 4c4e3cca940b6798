import type { Server } from "node:http";
import { onTestFinished } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { expectSoundFrames } from "../../test/support/socket.ts";

/** Passes a server's WebSockets on to the router, and holds every response on them to the checker. */
export function passSockets(server: Server, target: string) {
  const sockets = [];
  const front = new WebSocketServer({ noServer: true });

  server.on("upgrade", (request, connection, head) => {
    const fields = Object.entries(request.headers);
    const headers = Object.fromEntries(fields.filter(([name]) => !/^sec-websocket/.test(name)));
    const onward = new WebSocket(target.replace("http", "ws") + request.url, { headers });
    connection.on("error", () => onward.terminate());
    onward.on("error", () => connection.destroy());

    onward.on("open", () =>
      front.handleUpgrade(request, connection, head, (client) => {
        sockets.push({ sent: relay(client, onward), received: relay(onward, client) });
      }),
    );
  });

  onTestFinished(() => {
    for (const client of front.clients) client.terminate();
    for (const { received } of sockets) expectSoundFrames(received);
  });
  return sockets;
}

function relay(from, to) {
  const frames = [];
  from.on("message", (data, binary) => {
    frames.push(JSON.parse(data));
    to.send(data, { binary });
  });
  from.on("close", () => to.close());
  return frames;
}
