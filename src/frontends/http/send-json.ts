import type { FastifyReply } from "fastify";
import { asLongJson } from "../../base/long-json.ts";

/**
 * Sends a value, or the text of its JSON, that may be large. A long one is serialized in time
 * slices. The request's account holds its data already, and stays open until the client has read it.
 */
export async function sendJson(reply: FastifyReply, body: object | string): Promise<FastifyReply> {
  const long = typeof body === "string" ? undefined : asLongJson(body);
  const payload = long ? Buffer.concat(await long.toBuffers()) : body;
  return reply.type("application/json; charset=utf-8").send(payload);
}
