import * as z from "zod";
import type { JsonObject } from "../../../base/json.ts";
import { estimateLength } from "../../../base/long-json.ts";
import { jsonObject, lenient, listOf, parseFast } from "../../../base/zod-schemas.ts";
import { formatPath } from "../../../protocol/parse.ts";
import { MAX_LISTED_TOOLS } from "../limits.ts";
import type { McpListedTool } from "../schemas.ts";
import { overTurnLimit } from "./read-messages.ts";
import type { ReplyRoom } from "./reply-room.ts";

// The SDK's `listTools` compiles every tool's output schema, and its `callTool` validates each part
// of a result against a union. Both hold the thread for long, so the replies are read here.

/** Sends one JSON-RPC request, and gives its result. */
export type SendRequest = (method: string, params: JsonObject) => Promise<unknown>;

const MAX_PAGES = 100;

const toolsPage = z.object({
  tools: listOf(
    z.object({
      name: z.string(),
      // The AI SDK accepts these fields when they are absent, but not when they are null.
      description: lenient(z.string()),
      inputSchema: jsonObject,
      annotations: lenient(jsonObject),
    }),
  ),
  nextCursor: lenient(z.string()),
});

const part = z.object({
  type: z.string(),
  text: lenient(z.string()),
  resource: lenient(z.object({ text: z.string() })),
  uri: lenient(z.string()),
});
const callResult = z.object({
  content: listOf(part).default([]),
  structuredContent: z.unknown().optional(),
  isError: lenient(z.boolean()),
});

/** Lists a server's tools, and counts each page against the turn's room. */
export async function listTools(send: SendRequest, room: ReplyRoom): Promise<McpListedTool[]> {
  const tools: McpListedTool[] = [];
  let cursor: string | undefined;
  let kept = 0;

  try {
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const page = read(toolsPage, await send("tools/list", { cursor }));
      if (tools.length + page.tools.length > MAX_LISTED_TOOLS) break;
      const size = estimateLength(page.tools);
      if (size > room.left) throw new Error(overTurnLimit(room));
      room.keep(size);
      kept += size;

      for (const { name, description, inputSchema, annotations } of page.tools) {
        tools.push({ name, description, input_schema: inputSchema, annotations });
      }
      cursor = page.nextCursor;
      if (!cursor) return tools;
    }
    throw new Error(`it lists more than ${MAX_LISTED_TOOLS} tools, or ${MAX_PAGES} pages of them`);
  } catch (error) {
    room.forget(kept);
    throw error;
  }
}

/** Calls a tool, and counts the text of its result against the turn's room. */
export async function callTool(
  send: SendRequest,
  room: ReplyRoom,
  name: string,
  given: JsonObject,
) {
  const result = read(callResult, await send("tools/call", { name, arguments: given }));
  const text = textOf(result);
  room.keep(text.length);
  return { text, isError: result.isError };
}

function read<Schema extends z.ZodType>(schema: Schema, result: unknown): z.output<Schema> {
  const parsed = parseFast(schema, result);
  if (parsed.success) return parsed.data;
  const [{ path, message } = { path: [], message: "" }] = parsed.error.issues;
  throw new Error(`its reply has an invalid '${formatPath(path)}': ${message}`);
}

/** The text of a result. A part that is not text is replaced by a note that names its type. */
function textOf({ content, structuredContent }: z.output<typeof callResult>): string {
  if (content.length === 0) return JSON.stringify(structuredContent) ?? "";
  return content
    .map(({ type, text, resource, uri }) => text ?? resource?.text ?? uri ?? `[${type}, not shown]`)
    .join("\n");
}
