import { isJsonObject, parseJsonObject } from "../../../base/json.ts";
import { isMedia, textOf } from "../../../protocol/content.ts";
import { ANTHROPIC_BLOCK } from "../../../protocol/item-kinds.ts";
import {
  type Item,
  type Message,
  type Reasoning,
  shownReasoning,
} from "../../../protocol/items.ts";
import type { MessagesBody } from "../request/schema.ts";
import { citationsOf, searchBlocks } from "../search-blocks.ts";

export interface ReplyBlock {
  type: string;
  /** A call's input as the text of a JSON object, since parsing that would round a large integer. */
  input?: string;
  [field: string]: unknown;
}

/** How much of the model's reasoning a client is sent. */
export type ThinkingDisplay = "text" | "signature" | "none";

/**
 * Many models reason unasked, and a client that did not ask may read only the first block. But in a
 * tool loop the model needs its reasoning back, so a request with tools always gets the blocks.
 */
export function thinkingDisplayOf({ thinking, tools = [] }: MessagesBody): ThinkingDisplay {
  // Under `updates` or `between_tools`, a client takes any text in the block for a note to its user.
  const display = thinking?.display ?? (thinking?.type === "between_tools" ? "updates" : undefined);
  if (display && display !== "summarized") return "signature";
  return (thinking && thinking.type !== "disabled") || tools.length > 0 ? "text" : "none";
}

/** The content of a whole reply. Its calls come last, and one that was cut is left out. */
export function contentOf(output: Item[], display: ThinkingDisplay): ReplyBlock[] {
  const blocks = output.flatMap((item): ReplyBlock[] => {
    if (item.type === "message") return textBlocks(item);
    if (item.type === "reasoning") return display === "none" ? [] : [thinkingBlock(item, display)];
    return serverBlocks(item);
  });
  return [...blocks, ...output.flatMap(toolUseBlocks)];
}

/** The blocks of a tool that Callsign or the upstream has run. Anthropic's own stay as they came. */
export function serverBlocks(item: Item): ReplyBlock[] {
  if (item.type !== ANTHROPIC_BLOCK || !isJsonObject(item.block)) return searchBlocks(item);
  const { type, input, ...rest } = item.block;
  return [{ type: String(type), ...rest, input: input ? JSON.stringify(input) : undefined }];
}

export function toolUseBlocks(item: Item): ReplyBlock[] {
  if (item.type !== "function_call" || item.status !== "completed") return [];
  const { call_id: id, name, arguments: input } = item;
  return parseJsonObject(input) ? [{ type: "tool_use", id, name, input }] : [];
}

export function serializeBlock(block: ReplyBlock): string {
  const { input, ...rest } = block;
  if (input === undefined) return JSON.stringify(rest);
  return `${JSON.stringify(rest).slice(0, -1)},"input":${input}}`;
}

function textBlocks({ content }: Message): ReplyBlock[] {
  const text = content.map((part) => (isMedia(part) ? "" : textOf(part))).join("");
  const citations = content.flatMap((part) =>
    part.type === "output_text" ? part.annotations.flatMap(citationsOf) : [],
  );
  if (text === "") return [];
  return [{ type: "text", text, citations: citations.length > 0 ? citations : undefined }];
}

function thinkingBlock(item: Reasoning, display: ThinkingDisplay): ReplyBlock {
  const text = shownReasoning(item);
  const signature = item.encrypted_content ?? "";
  return { type: "thinking", thinking: display === "text" ? text : "", signature };
}
