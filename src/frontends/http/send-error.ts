import type { Socket } from "node:net";
import type { FastifyReply, FastifyRequest } from "fastify";
import { isJsonObject } from "../../base/json.ts";
import { ApiError, messageOf, quote, toApiError } from "../../protocol/errors.ts";
import type { Limits } from "../../protocol/limits.ts";
import type { Conventions } from "../frontend.ts";
import { bodyTooLarge } from "./json-body.ts";

export function sendError(
  reply: FastifyReply,
  error: ApiError,
  { encodeError }: Pick<Conventions, "encodeError">,
): FastifyReply {
  if (error.retryAfter) reply.header("retry-after", error.retryAfter);
  // Keep the connection open, or a client that is still sending would see only a broken pipe.
  if (error.kind === "bodyTooLarge" || error.kind === "overloaded")
    reply.removeHeader("connection");
  const { status, headers = {}, body } = encodeError(error, reply.request);
  return reply.code(status).headers(headers).send(body);
}

/**
 * Answers bytes that Node could not parse as HTTP. No reply object exists, so it writes raw HTTP.
 */
export function refuseConnection(cause: Error, socket: Socket): void {
  if (socket.writable) {
    const error = new ApiError("malformedRequest", `Malformed request: ${cause.message}.`);
    const body = JSON.stringify({ error: error.body });
    const head = [
      "HTTP/1.1 400 Bad Request",
      "connection: close",
      "content-type: application/json",
      `content-length: ${Buffer.byteLength(body)}`,
    ];
    socket.write(`${head.join("\r\n")}\r\n\r\n${body}`);
  }
  socket.destroy();
}

/** Converts any error to an `ApiError`, including those that Fastify raises before a route runs. */
export function fromFastifyError(
  error: unknown,
  request: FastifyRequest,
  limits: Limits,
): ApiError {
  if (error instanceof ApiError || !isJsonObject(error)) return toApiError(error);

  // Fastify's messages for these errors quote the URL's query, which may contain a key.
  if (error.code === "FST_ERR_BAD_URL" || error.statusCode === 414) {
    return new ApiError("malformedRequest", `Malformed URL: ${quote(pathOf(request))}.`);
  }

  switch (error.statusCode) {
    case 413:
      return bodyTooLarge(limits);
    case 415:
      return new ApiError(
        "unsupportedMedia",
        `Cannot read the Content-Type ${quote(request.headers["content-type"] ?? "")}. ` +
          "Send JSON, with the header 'Content-Type: application/json'.",
      );
    case 400:
      return new ApiError(
        "malformedRequest",
        `Malformed request: ${messageOf(error).slice(0, 200)}.`,
      );
    default:
      return toApiError(error);
  }
}

/** The request's path. Its query is left out of logs and errors, as some clients put keys there. */
export function pathOf({ url }: FastifyRequest): string {
  return url.replace(/\?.*/s, "");
}

export function unknownRoute(request: FastifyRequest): ApiError {
  const path = pathOf(request);
  const hint = path.startsWith("/v1/")
    ? "Callsign serves responses, conversations, messages, files, vector_stores, models, chat/completions, completions and embeddings."
    : "The API's base URL ends in /v1.";
  return new ApiError("unknownRoute", `Unknown route: ${request.method} ${quote(path)}. ${hint}`);
}
