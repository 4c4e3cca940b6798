import type { JsonObject } from "../../../base/json.ts";
import type { Item } from "../../../protocol/items.ts";
import { type CreateRequest, isPrewarm } from "../../../protocol/request.ts";
import type { Usage } from "../../../protocol/response.ts";
import { toUsage } from "../../../protocol/usage.ts";
import { estimateItem, estimateTokens } from "../../../turn/history/estimate.ts";
import type { TurnResult } from "../../../turn/ports.ts";
import { searchBlocks } from "../search-blocks.ts";
import { toolUseBlocks } from "./content.ts";

/** Anthropic's own reasons for an unfinished reply, which tell its clients how to go on. */
const OWN_REASONS: unknown[] = ["pause_turn", "compaction", "model_context_window_exceeded"];

/** The fields that say why a reply has ended, and those of the upstream's own that come with them. */
export function stopFieldsOf(result: TurnResult, request: CreateRequest): JsonObject {
  const reason = stopReasonOf(result, request);
  const sequence = reason === "stop_sequence" ? result.ending?.stopSequence : null;
  const own = result.ending?.engineFields?.completion;
  const isOwn = reason === "max_tokens" && OWN_REASONS.includes(own?.stop_reason);
  const stop_reason = isOwn ? own?.stop_reason : reason;
  return { stop_details: null, ...own, stop_reason, stop_sequence: sequence };
}

function stopReasonOf({ response, ending }: TurnResult, request: CreateRequest) {
  const { status, output, incomplete_details } = response;
  if (incomplete_details?.reason === "content_filter") return "refusal";
  // Of Anthropic's reasons, this is the one that every client takes for an unfinished reply.
  if (status !== "completed" || isPrewarm(request)) return "max_tokens";
  if (output.some((item) => toolUseBlocks(item).length > 0)) return "tool_use";
  if (ending?.stopSequence !== undefined) return "stop_sequence";
  return output.some(isRefusal) ? "refusal" : "end_turn";
}

function isRefusal(item: Item): boolean {
  return item.type === "message" && item.content.some(({ type }) => type === "refusal");
}

/** The usage for the start of a stream. A zero there would blank a client's live counters. */
export function estimatedUsage(request: CreateRequest) {
  return countsOf(toUsage({ input: estimateInput(request) }));
}

/** The upstream's counts. Where it gave none, an estimate still lets an agent compact in time. */
export function usageOf({ response, usages, ending }: TurnResult, request: CreateRequest) {
  const { output } = response;
  const usage =
    response.usage ?? toUsage({ output: Math.ceil(output.map(estimateItem).reduce(add, 0)) });
  const searches = output.filter((item) => searchBlocks(item).length > 0).length;

  return {
    ...ending?.engineFields?.usage,
    ...countsOf({ ...usage, input_tokens: usage.input_tokens || estimateInput(request) }),
    output_tokens_details: { thinking_tokens: usage.output_tokens_details.reasoning_tokens },
    ...(searches > 0 && {
      server_tool_use: { web_search_requests: searches, web_fetch_requests: 0 },
    }),
    // The sum counts the prompt once for each call of the model. Only the last tells its size.
    ...(usages.length > 1 && {
      iterations: usages.map((each) => ({ type: "message", ...countsOf(each) })),
    }),
  };
}

/** Anthropic's `input_tokens` leaves out what was read from or written to the cache. */
function countsOf({ input_tokens, input_tokens_details, output_tokens }: Usage) {
  const { cached_tokens: read, cache_write_tokens: written } = input_tokens_details;
  return {
    input_tokens: Math.max(0, input_tokens - read - written),
    cache_creation_input_tokens: written,
    cache_read_input_tokens: read,
    output_tokens,
  };
}

function estimateInput(request: CreateRequest): number {
  const items = (request.input ?? []).filter((item) => item.type !== "item_reference");
  return Math.ceil(items.map(estimateItem).reduce(add, estimateTokens(request, [])));
}

const add = (one: number, other: number) => one + other;
