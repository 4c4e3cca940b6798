import type { FastifyReply } from "fastify";
import { asLongJson } from "../../base/long-json.ts";

/** A request that holds less than this has no long reply, which saves measuring that. */
const SHORT_BYTES = 256 * 1024;

/**
 * Sends a value, or the text of its JSON, that may be large. A long one is serialized in time
 * slices. The request's account holds its data already, and stays open until the client has read it.
 */
export function sendJson(reply: FastifyReply, body: object | string): Promise<void> | undefined {
  const mayBeLong = typeof body !== "string" && reply.request.memory.bytes > SHORT_BYTES;
  const long = mayBeLong ? asLongJson(body) : undefined;
  reply.type("application/json; charset=utf-8");
  if (long) return long.toBuffers().then((buffers) => void reply.send(Buffer.concat(buffers)));
  reply.send(body);
  return undefined;
}
