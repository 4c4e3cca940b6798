import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { request as send } from "undici";
import { type HttpReply, isObject } from "./replies.ts";

interface ProxyOptions {
  /** The root of the engine's API. */
  root: URL;
  apiKey?: string;
  /** Keeps the engine's replies. A request that has one there is not sent again. */
  folder: string;
}

export interface Exchange extends HttpReply {
  /** Equal for requests that have the same path and the same JSON. */
  digest: string;
}

/**
 * Stands in front of the engine and records what it replies. Equal requests get the same reply, so
 * the comparison is paired even if the engine is not deterministic.
 */
export async function startRecordingProxy({ root, apiKey, folder }: ProxyOptions) {
  const exchanges: Exchange[] = [];
  const headers = {
    "content-type": "application/json",
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
  };
  mkdirSync(folder, { recursive: true });

  async function forward(path: string, body?: string): Promise<HttpReply> {
    const method = body ? "POST" : "GET";
    try {
      const url = root.origin + path + root.search;
      // An engine may close an idle connection just as it is reused, so each request has its own.
      const reply = await send(url, { method, headers, body, reset: true });
      return { status: reply.statusCode, body: await reply.body.text() };
    } catch (error) {
      const message = `No reply from ${root.origin}: ${error.message}`;
      return { status: 502, body: JSON.stringify({ error: { message } }) };
    }
  }

  async function record(path: string, body: string): Promise<HttpReply> {
    const digest = digestOf([path, JSON.parse(body)]);
    const file = join(folder, digest);
    const reply = existsSync(file)
      ? { status: 200, body: readFileSync(file, "utf8") }
      : await forward(path, body);

    if (reply.status === 200) writeFileSync(file, reply.body);
    exchanges.push({ ...reply, digest });
    return reply;
  }

  const server = createServer(async (request, response) => {
    const sent = await text(request);
    const { status, body } = await (sent ? record(request.url, sent) : forward(request.url));
    const type = /^\s*[[{]/.test(body) ? "application/json" : "text/event-stream";
    response.writeHead(status, { "content-type": type }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${server.address().port}${root.pathname.replace(/\/$/, "")}`,
    /** Returns the exchanges since the last call. */
    take: () => exchanges.splice(0),
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}

function digestOf(value: unknown): string {
  const byKey = ([one], [other]) => (one < other ? -1 : 1);
  const sorted = JSON.stringify(value, (_, each) =>
    isObject(each) ? Object.fromEntries(Object.entries(each).sort(byKey)) : each,
  );
  return createHash("sha256").update(sorted).digest("hex");
}
