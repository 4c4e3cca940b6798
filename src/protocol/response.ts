import type { JsonObject } from "../base/json.ts";
import { mintId } from "./ids.ts";
import type { Item } from "./items.ts";
import type { Metadata } from "./metadata.ts";
import type { ReportedFields } from "./reported-fields.ts";
import type { CreateRequest, TextFormat } from "./request.ts";
import { type Tool, type ToolChoice, withoutCredentials } from "./tools.ts";

export interface Usage {
  input_tokens: number;
  input_tokens_details: { cached_tokens: number; cache_write_tokens: number };
  output_tokens: number;
  output_tokens_details: { reasoning_tokens: number };
  total_tokens: number;
}

/** Adds the usage of two model calls. A usage that is unknown counts as zero. */
export function addUsage(one: Usage | undefined, other: Usage | undefined): Usage | undefined {
  if (!one || !other) return one ?? other;
  const sum = (count: (usage: Usage) => number) => count(one) + count(other);

  return {
    input_tokens: sum((usage) => usage.input_tokens),
    input_tokens_details: {
      cached_tokens: sum((usage) => usage.input_tokens_details.cached_tokens),
      cache_write_tokens: sum((usage) => usage.input_tokens_details.cache_write_tokens),
    },
    output_tokens: sum((usage) => usage.output_tokens),
    output_tokens_details: {
      reasoning_tokens: sum((usage) => usage.output_tokens_details.reasoning_tokens),
    },
    total_tokens: sum((usage) => usage.total_tokens),
  };
}

/** Only a background response is stored with one of these. */
export const RUNNING_STATUSES = ["queued", "in_progress"] as const;

export const STATUSES = [
  ...RUNNING_STATUSES,
  "completed",
  "incomplete",
  "failed",
  "cancelled",
] as const;

export type ResponseStatus = (typeof STATUSES)[number];

export function isRunning(status: string): boolean {
  return RUNNING_STATUSES.some((running) => running === status);
}

/** Holds every field that OpenAI's schema or the Open Responses schema requires. */
export interface ResponseObject extends Omit<ReportedFields, "access_programs"> {
  id: string;
  object: "response";
  created_at: number;
  completed_at: number | null;
  status: ResponseStatus;
  error: { code: string; message: string } | null;
  incomplete_details: { reason: string } | null;
  model: string;
  output: Item[];
  usage: Usage | null;

  instructions: string | null;
  previous_response_id: string | null;
  conversation: { id: string } | null;
  store: boolean;
  background: boolean;

  tools: Tool[];
  tool_choice: ToolChoice;
  parallel_tool_calls: boolean;
  max_tool_calls: number | null;

  text: { format: TextFormat; verbosity?: string };
  reasoning: { effort: string | null; summary: string | null; context?: string; mode?: string };
  max_output_tokens: number | null;
  temperature: number;
  top_p: number;
  presence_penalty: number;
  frequency_penalty: number;
  top_logprobs: number;
  truncation: "auto" | "disabled";

  metadata: Metadata;
  user?: string;
  safety_identifier: string | null;
  service_tier: string;
  prompt_cache_key: string | null;
  prompt_cache_retention: string | null;
  access_programs: JsonObject | null;
}

export function unixTime(): number {
  return Math.floor(Date.now() / 1000);
}

/** A response that has just begun. It echoes the request, with OpenAI's defaults for the rest. */
export function beginResponse(request: CreateRequest): ResponseObject {
  return {
    id: mintId("resp"),
    object: "response",
    created_at: unixTime(),
    completed_at: null,
    status: "in_progress",
    error: null,
    incomplete_details: null,
    model: request.model,
    output: [],
    usage: null,

    instructions: request.instructions ?? null,
    previous_response_id: request.previous_response_id ?? null,
    conversation: request.conversation ? { id: request.conversation } : null,
    store: request.store ?? true,
    background: request.background ?? false,

    tools: request.tools?.map(withoutCredentials) ?? [],
    tool_choice: request.tool_choice ?? "auto",
    parallel_tool_calls: request.parallel_tool_calls ?? true,
    max_tool_calls: request.max_tool_calls ?? null,

    text: { format: echoFormat(request.text?.format), verbosity: request.text?.verbosity },
    reasoning: {
      ...request.reasoning,
      effort: request.reasoning?.effort ?? null,
      summary: request.reasoning?.summary ?? null,
    },
    max_output_tokens: request.max_output_tokens ?? null,
    temperature: request.temperature ?? 1,
    top_p: request.top_p ?? 1,
    presence_penalty: request.presence_penalty ?? 0,
    frequency_penalty: request.frequency_penalty ?? 0,
    top_logprobs: request.top_logprobs ?? 0,
    truncation: request.truncation ?? "disabled",

    metadata: request.metadata ?? {},
    user: request.user,
    safety_identifier: request.safety_identifier ?? null,
    service_tier: request.service_tier ?? "default",
    prompt_cache_key: request.prompt_cache_key ?? null,
    prompt_cache_retention: request.prompt_cache_retention ?? null,
    access_programs: null,
  };
}

/** A background response as it is first shown. */
export function asQueued(response: ResponseObject): ResponseObject {
  return { ...response, status: "queued" };
}

function echoFormat(format: TextFormat = { type: "text" }): TextFormat {
  return format.type === "json_schema" ? { ...format, strict: format.strict ?? false } : format;
}
