import * as z from "zod";
import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { dispatch, listOf, optional } from "../../../base/zod-schemas.ts";
import { ApiError } from "../../../protocol/errors.ts";
import { clientId, type InputItem, inputItems } from "../../../protocol/items.ts";
import { checkRawItemCount, type Limits } from "../../../protocol/limits.ts";
import { parseOrRefuse } from "../../../protocol/parse.ts";
import { type CreateRequest, parseCreateRequest, unsupported } from "../../../protocol/request.ts";
import { checkParts } from "../../../protocol/request-size.ts";
import { type BodyOptions, parseJsonBytes } from "../../http/json-body.ts";

/**
 * A lane is a sequence of responses on one connection, named by its `stream_id`. Creates without a
 * `stream_id` share one lane.
 */
export type Lane = string | undefined;

/** A frame's lane and previous response. Both can be read even from a frame that is invalid. */
export interface FrameAddress {
  lane: Lane;
  parent: string | undefined;
}

/** A validated `response.create` frame. */
export interface CreateCommand {
  request: CreateRequest;
  isWarmUp: boolean;
}

const streamId = clientId.max(256);

const envelope = z.object({
  type: z.enum(["response.create", "response.steer"]),
  stream_id: optional(streamId),
  generate: optional(z.boolean()),
});

export async function parseFrame(bytes: Buffer, options: BodyOptions): Promise<JsonObject> {
  const frame = await parseJsonBytes(bytes, options);
  if (isJsonObject(frame)) return frame;
  throw new ApiError("invalidType", "A message must be a JSON object.");
}

export function addressOf({ stream_id, previous_response_id: parent }: JsonObject): FrameAddress {
  return {
    lane: streamId.safeParse(stream_id).data,
    parent: typeof parent === "string" ? parent : undefined,
  };
}

export async function parseCreate(frame: JsonObject, limits: Limits): Promise<CreateCommand> {
  const { generate } = parseOrRefuse(envelope, frame);
  if (frame.background === true) {
    throw unsupported("background", "A WebSocket has no background runs. Use POST /v1/responses.");
  }
  // Clients should not send `stream`, but Codex does, so it is overwritten and not refused.
  const request = await parseCreateRequest({ ...frame, stream: true }, limits);
  return { request, isWarmUp: generate === false };
}

/**
 * Builds the frame for a refusal. Unlike a failing response's `error` event, it has a status and no
 * sequence number.
 */
export function errorFrame({ status, body, retryAfter }: ApiError, lane?: Lane): object {
  // Open Responses demands a code here, where OpenAI's HTTP errors may have none.
  const code = body.code ?? (status === 404 ? "not_found" : "invalid_request");
  const headers = retryAfter && { "retry-after": retryAfter };
  return { type: "error", status, error: { ...body, code, headers }, stream_id: lane };
}

/** A strict object schema whose error message lists the allowed fields. */
function exactObject<Shape extends z.ZodRawShape>(shape: Shape) {
  const fields = Object.keys(shape).map((name) => `'${name}'`);
  const message = `expected no such field, as only ${fields.join(", ")} are allowed`;

  return z.looseObject(shape).superRefine((value, context) => {
    const extra = Object.keys(value).find((name) => !Object.hasOwn(shape, name));
    if (extra === undefined) return;
    context.addIssue({ code: "custom", message, path: [extra], input: value[extra] });
  });
}

const text = z.string();
const parts = listOf(z.looseObject({ type: z.enum(["input_text", "input_image", "input_file"]) }));

const userMessages = listOf(
  exactObject({
    type: z.literal("message").optional(),
    role: z.literal("user"),
    content: dispatch((value) => (Array.isArray(value) ? parts : text)),
  }),
).refine((messages) => messages.length > 0, "expected at least one message");

const steer = exactObject({
  type: z.string(),
  previous_response_id: clientId,
  input: z.preprocess(
    (input) => (typeof input === "string" ? [{ role: "user", content: input }] : input),
    userMessages,
  ),
});

const items = z.object({ input: inputItems });

/** Returns the user messages of a `response.steer`. Throws if the frame holds anything else. */
export function parseSteer(frame: JsonObject, limits: Limits): InputItem[] {
  checkRawItemCount(frame, limits, "append_items", "input");
  checkParts(frame.input, "input", limits);
  return parseOrRefuse(items, parseOrRefuse(steer, frame)).input;
}
