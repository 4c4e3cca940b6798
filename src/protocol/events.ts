import type { JsonObject } from "../base/json.ts";
import type { Logprob } from "./content.ts";
import type { ErrorBody } from "./errors.ts";
import type { Item } from "./items.ts";
import type { ResponseObject, ResponseStatus } from "./response.ts";

// The events of a response. Every front end encodes these, and they have the names and fields of
// OpenAI's Responses API.

/** The kinds of text that a message or a reasoning item holds, each in parts of its own. */
export type PartKind = "output_text" | "refusal" | "reasoning_text" | "summary_text";

export interface ItemAddress {
  item_id: string;
  output_index: number;
}

/** A part of an item's summary has a `summary_index`, and any other part a `content_index`. */
export interface PartAddress extends ItemAddress {
  content_index?: number;
  summary_index?: number;
}

export interface LifecycleEvent {
  type: `response.${"created" | ResponseStatus}`;
  response: ResponseObject;
}

export interface OutputItemEvent {
  type: "response.output_item.added" | "response.output_item.done";
  output_index: number;
  item: Item;
}

export interface PartEvent extends PartAddress {
  type: `response.${"content_part" | "reasoning_summary_part"}.${"added" | "done"}`;
  part: { type: PartKind };
}

type TextName = "output_text" | "refusal" | "reasoning_text" | "reasoning_summary_text";

export interface TextDeltaEvent extends PartAddress {
  type: `response.${TextName}.delta`;
  delta: string;
  logprobs?: Logprob[];
}

export interface TextDoneEvent extends PartAddress {
  type: `response.${TextName}.done`;
  text?: string;
  refusal?: string;
  logprobs?: Logprob[];
}

interface AnnotationEvent extends PartAddress {
  type: "response.output_text.annotation.added";
  annotation_index: number;
  annotation: JsonObject;
}

interface CallDeltaEvent extends ItemAddress {
  type: "response.function_call_arguments.delta" | "response.custom_tool_call_input.delta";
  delta: string;
}

interface CallDoneEvent extends ItemAddress {
  type: "response.function_call_arguments.done" | "response.custom_tool_call_input.done";
  name: string;
  arguments?: string;
  input?: string;
}

/** Clients throw on an event that they do not know, so only these tools' events are passed on. */
const TOOL_EVENT_PREFIXES = [
  "response.web_search_call",
  "response.file_search_call",
  "response.code_interpreter_call",
  "response.image_generation_call",
  "response.mcp_",
  "response.shell_call",
] as const;

/** The progress of a hosted or built-in tool. Its other fields are whatever that tool reports. */
export interface ToolProgress {
  type: `${(typeof TOOL_EVENT_PREFIXES)[number]}${string}`;
  [field: string]: unknown;
}

/** The events of hosted calls whose deltas add up to a field of their item, with that field. */
export const STREAMED_FIELDS: ReadonlyMap<string, string> = new Map([
  ["response.mcp_call_arguments.delta", "arguments"],
  ["response.code_interpreter_call_code.delta", "code"],
]);

export function isToolProgressType(type: string): type is ToolProgress["type"] {
  return TOOL_EVENT_PREFIXES.some((prefix) => type.startsWith(prefix)) && /^[\w.]*$/.test(type);
}

/** Some clients read the error's fields at the top, and some under `error`. */
interface FailureEvent extends Omit<ErrorBody, "type"> {
  type: "error";
  error: ErrorBody;
}

export type ResponseEvent =
  | LifecycleEvent
  | OutputItemEvent
  | PartEvent
  | TextDeltaEvent
  | TextDoneEvent
  | AnnotationEvent
  | CallDeltaEvent
  | CallDoneEvent
  | (ToolProgress & ItemAddress)
  | FailureEvent
  | { type: "keepalive" };

/** An event with its place in the stream. */
export type StreamEvent = ResponseEvent & { sequence_number: number };

export function numberEvents(events: ResponseEvent[], first: number): StreamEvent[] {
  return events.map((event, index) => ({ ...event, sequence_number: first + index }));
}

export function isLifecycleEvent(event: ResponseEvent): event is LifecycleEvent {
  return "response" in event && !isToolProgressType(event.type);
}
