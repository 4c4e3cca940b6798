import * as z from "zod";
import { dispatch, jsonObject, listOf, optional, typeOf } from "../../../base/zod-schemas.ts";
import { clientId } from "../../../protocol/items.ts";

// The content blocks that a client may send. Fields that change nothing for an engine, such as
// `cache_control` and `citations`, are dropped here. written.ts keeps them for Anthropic.

const plainText = z.string();

/** Content is a string or a list of blocks. A string becomes one block, so that both render alike. */
export function textOrBlocks<Schema extends z.ZodType>(block: Schema) {
  const blocks = listOf(block);
  const asBlocks = plainText.transform((text): TextBlock[] => [{ type: "text", text }]);
  return dispatch((value) => (Array.isArray(value) ? blocks : asBlocks));
}

export const textBlock = z.object({ type: z.literal("text"), text: z.string() });

const base64Source = z.object({
  type: z.literal("base64"),
  media_type: z.string().regex(/^[\w.+-]+\/[\w.+-]+$/, "expected a type such as 'image/png'"),
  data: z.string().min(1),
});
const urlSource = z.object({ type: z.literal("url"), url: z.string().min(1) });
const fileSource = z.object({ type: z.literal("file"), file_id: z.string().min(1) });

const image = z.object({
  type: z.literal("image"),
  source: z.discriminatedUnion(
    "type",
    [base64Source, urlSource, fileSource],
    "expected one of 'base64', 'url', 'file'",
  ),
});

const textOrImage = z.discriminatedUnion("type", [textBlock, image], "expected 'text' or 'image'");

const document = z.object({
  type: z.literal("document"),
  title: optional(z.string()),
  context: optional(z.string()),
  source: z.discriminatedUnion(
    "type",
    [
      base64Source,
      urlSource,
      fileSource,
      z.object({ type: z.literal("text"), data: z.string() }),
      z.object({ type: z.literal("content"), content: textOrBlocks(textOrImage) }),
    ],
    "expected one of 'base64', 'text', 'content', 'url', 'file'",
  ),
});

const searchResult = z.object({
  type: z.literal("search_result"),
  source: z.string(),
  title: z.string(),
  content: textOrBlocks(textBlock),
});

const toolReference = z.object({ type: z.literal("tool_reference"), tool_name: z.string() });

const contentBlock = z.discriminatedUnion(
  "type",
  [textBlock, image, document, searchResult, toolReference],
  "expected one of 'text', 'image', 'document', 'search_result', 'tool_reference'",
);

/** A file for the container in which Anthropic runs code. */
const upload = z.object({ type: z.literal("container_upload"), file_id: z.string() });

const toolResult = z.object({
  type: z.literal("tool_result"),
  tool_use_id: clientId,
  content: optional(textOrBlocks(contentBlock)),
  is_error: optional(z.boolean()),
  status: optional(z.enum(["running", "completed", "failed"])),
});

export const userBlock = z.discriminatedUnion(
  "type",
  [textBlock, image, document, searchResult, toolResult, upload],
  "expected one of 'text', 'image', 'document', 'search_result', 'tool_result'",
);

const toolUse = z.object({
  type: z.enum(["tool_use", "server_tool_use", "mcp_tool_use"]),
  id: clientId,
  name: z.string().min(1),
  input: jsonObject,
});

const thinking = z.object({
  type: z.literal("thinking"),
  thinking: optional(z.string()),
  signature: optional(z.string()),
});

const ownBlock = z.discriminatedUnion(
  "type",
  [
    textBlock,
    document,
    thinking,
    z.object({ type: z.literal("redacted_thinking"), data: z.string() }),
    toolUse,
  ],
  "expected one of 'text', 'thinking', 'redacted_thinking', 'tool_use', 'server_tool_use', or the " +
    "result of a server tool",
);

/** The result of any tool that a server ran, such as `web_search_tool_result`. */
const serverResult = z
  .object({ tool_use_id: clientId, content: z.unknown() })
  .transform((block) => ({ type: "server_tool_result" as const, ...block }));

/** The blocks that only Anthropic writes and reads. */
const OTHER_TYPES = new Set<unknown>([
  "compaction",
  "container_upload",
  "fallback",
  "mcp_tool_listing",
]);
const otherBlock = z.unknown().transform(() => ({ type: "other" as const }));

export const assistantBlock = dispatch((value) => {
  const type = typeOf(value);
  if (OTHER_TYPES.has(type)) return otherBlock;
  return typeof type === "string" && type.endsWith("_tool_result") ? serverResult : ownBlock;
});

export type TextBlock = z.output<typeof textBlock>;
export type ContentBlock = z.output<typeof contentBlock | typeof upload>;
export type DocumentBlock = z.output<typeof document>;
export type ToolResultBlock = z.output<typeof toolResult>;
export type ThinkingBlock = z.output<typeof thinking>;
export type UserBlock = z.output<typeof userBlock>;
export type AssistantBlock = z.output<typeof assistantBlock>;
