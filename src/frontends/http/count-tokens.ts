import type { FastifyReply } from "fastify";
import type { CreateRequest } from "../../protocol/request.ts";
import type { Gateway } from "../frontend.ts";
import type { RequestContext } from "./request-context.ts";

const COUNT_HEADER = "x-callsign-token-count";

/** Counts the tokens of a request's prompt, and says in a header whether the count is exact. */
export async function countTokens(
  request: CreateRequest,
  { context, reply }: { context: RequestContext; reply: FastifyReply },
  gateway: Gateway,
): Promise<number> {
  const { count, isExact } = await gateway.countTokens(request, context);
  reply.header(COUNT_HEADER, isExact ? "exact" : "estimate");
  return count;
}
