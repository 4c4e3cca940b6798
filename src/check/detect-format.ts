import type { JsonObject } from "../base/json.ts";
import { objectOf } from "./json.ts";
import { isMessagesEvent } from "./messages/check-message-events.ts";

/** The APIs whose replies can be checked: Responses, Anthropic's Messages and Chat Completions. */
export type ReplyFormat = "responses" | "messages" | "chat";

export const API_NAMES: Record<ReplyFormat, string> = {
  responses: "Responses",
  messages: "Messages",
  chat: "Chat Completions",
};

/**
 * Tells which API a stream's events, or a reply's body, belong to. Returns undefined if they hold
 * nothing but errors, pings and unknown values.
 */
export function detectFormat(values: readonly JsonObject[]): ReplyFormat | undefined {
  if (values.some(isResponsesPayload)) return "responses";
  if (values.some(isMessagesPayload)) return "messages";
  return values.some(isChatPayload) ? "chat" : undefined;
}

/** Like `detectFormat`, but a stream that failed before any output is told by its error's form. */
export function formatOfStream(values: readonly JsonObject[]): ReplyFormat {
  const format = detectFormat(values);
  if (format) return format;

  const failure = values.find(({ error }) => error);
  if (!failure) return values[0]?.type === "ping" ? "messages" : "responses";
  if (failure.type === undefined) return "chat";

  const { code, type } = objectOf(failure.error);
  const isAnthropic =
    type !== undefined && code === undefined && failure.sequence_number === undefined;
  return isAnthropic ? "messages" : "responses";
}

/** Whether an object is a response that was not streamed. Some servers omit its `object` field. */
export function isWholeResponse({ type, object, output, id }: JsonObject): boolean {
  return type === undefined && (object === "response" || (Array.isArray(output) && Boolean(id)));
}

/** Whether an object is the whole reply to a request that was not streamed, in any of the APIs. */
export function isWholeReply(value: JsonObject): boolean {
  return isWholeResponse(value) || isWholeMessage(value) || isWholeCompletion(value);
}

/** A `message` item of the Responses API has the same type, but neither usage nor a stop reason. */
export function isWholeMessage(value: JsonObject): boolean {
  return value.type === "message" && ("stop_reason" in value || "usage" in value);
}

function isWholeCompletion({ choices }: JsonObject): boolean {
  const { message, delta } = objectOf(Array.isArray(choices) ? choices[0] : undefined);
  return Boolean(message) && !delta;
}

function isResponsesPayload(value: JsonObject): boolean {
  const { type } = value;
  return isWholeResponse(value) || (typeof type === "string" && type.startsWith("response."));
}

function isMessagesPayload(value: JsonObject): boolean {
  return isWholeMessage(value) || isMessagesEvent(value.type);
}

function isChatPayload({ choices, object }: JsonObject): boolean {
  return Array.isArray(choices) || object === "chat.completion.chunk";
}
