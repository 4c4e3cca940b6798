import * as z from "zod";
import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { optional } from "../../../base/zod-schemas.ts";
import { ApiError } from "../../../protocol/errors.ts";
import { clientId } from "../../../protocol/items.ts";
import type { Limits } from "../../../protocol/limits.ts";
import { parseOrRefuse } from "../../../protocol/parse.ts";
import { type CreateRequest, parseCreateRequest, unsupported } from "../../../protocol/request.ts";
import { parseJsonBytes } from "../../http/json-body.ts";

/** A `stream_id`. Creates without one share a lane of their own. */
export type Lane = string | undefined;

/** Where a create belongs. It is known even of one that is refused. */
export interface Address {
  lane: Lane;
  parent: string | undefined;
}

export interface Order {
  request: CreateRequest;
  isWarmUp: boolean;
}

const streamId = clientId.max(256);

const envelope = z.object({
  type: z.enum(["response.create", "response.steer"]),
  stream_id: optional(streamId),
  generate: optional(z.boolean()),
});

export function parseFrame(bytes: Buffer, limits: Limits): JsonObject {
  const frame = parseJsonBytes(bytes, limits);
  if (isJsonObject(frame)) return frame;
  throw new ApiError("invalidType", "A message must be a JSON object.");
}

export function addressOf({ stream_id, previous_response_id: parent }: JsonObject): Address {
  return {
    lane: streamId.safeParse(stream_id).data,
    parent: typeof parent === "string" ? parent : undefined,
  };
}

export function parseCreate(frame: JsonObject, limits: Limits): Order {
  const { generate } = parseOrRefuse(envelope, frame);
  if (frame.background === true) {
    throw unsupported("background", "A WebSocket has no background runs. Use POST /v1/responses.");
  }
  // Clients are not to send `stream`, but Codex does.
  const request = parseCreateRequest({ ...frame, stream: true }, limits);
  return { request, isWarmUp: generate === false };
}

/** Unlike the `error` event of a failing response, it has a status and no sequence number. */
export function errorFrame({ status, body, retryAfter }: ApiError, lane?: Lane): object {
  // Open Responses demands a code here, where OpenAI's HTTP errors may have none.
  const code = body.code ?? (status === 404 ? "not_found" : "invalid_request");
  const headers = retryAfter && { "retry-after": retryAfter };
  return { type: "error", status, error: { ...body, code, headers }, stream_id: lane };
}
