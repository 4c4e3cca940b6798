import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { onTestFinished } from "vitest";
import { expectSoundStream } from "../../test/support/client.ts";
import { passSockets } from "./socket-proxy.ts";

/**
 * Stands between a real client and the router for one test, and holds every stream that passes to
 * the checker. So no client, in whatever language, reads a stream that goes unchecked.
 */
export async function startCheckingProxy(target: string) {
  const exchanges = [];

  const server = createServer((request, response) => {
    const { method, url, headers } = request;
    const exchange = { method, url, sent: [], received: [], status: 0, isStream: false };
    exchanges.push(exchange);

    const onward = forward(target + url, { method, headers, agent: false }, (reply) => {
      exchange.status = reply.statusCode;
      exchange.isStream = reply.headers["content-type"]?.startsWith("text/event-stream");
      response.writeHead(reply.statusCode, reply.headers);
      // Not piped: a client may hang up at the terminal event, and the checker needs the rest.
      reply.on("data", (chunk) => {
        exchange.received.push(chunk);
        response.write(chunk);
      });
      reply.on("close", () => response.end());
    });
    onward.on("error", () => response.destroy());
    request.on("data", (chunk) => exchange.sent.push(chunk)).pipe(onward);
  });
  const sockets = passSockets(server, target);
  await once(server.listen(0, "127.0.0.1"), "listening");

  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
    for (const { isStream, received, url } of exchanges) {
      if (isStream) expectSoundStream(Buffer.concat(received).toString(), url);
    }
  });

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** For each WebSocket, the frames that the client has `sent` and `received`. */
    sockets,
    /** What the client has sent so far, and the status that each request got. */
    requests: () =>
      exchanges.map(({ method, url, status, sent }) => ({
        method,
        url,
        status,
        body: JSON.parse(Buffer.concat(sent).toString() || "null"),
      })),
  };
}
