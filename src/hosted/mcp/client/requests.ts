import * as z from "zod";
import type { JsonObject } from "../../../base/json.ts";
import { estimateLength } from "../../../base/long-json.ts";
import { jsonObject, lenient, listOf, optional, parseFast } from "../../../base/zod-schemas.ts";
import { formatPath } from "../../../protocol/parse.ts";
import { MAX_LISTED_TOOLS } from "../limits.ts";
import type { McpListedTool } from "../schemas.ts";
import { argumentHeaders } from "./argument-headers.ts";
import { readContent, resultPart } from "./read-content.ts";
import { overTurnLimit } from "./read-messages.ts";
import type { ReplyRoom } from "./reply-room.ts";

// The SDK's `listTools` compiles every tool's output schema, and its `callTool` validates each part
// of a result against a union. Both hold the thread for long, so the replies are read here.

/** Sends one JSON-RPC request, and gives its result. Only HTTP carries the headers. */
export type SendRequest = (
  method: string,
  params: JsonObject,
  headers?: Record<string, string>,
) => Promise<unknown>;

const MAX_PAGES = 100;

const toolsPage = z.object({
  tools: z.custom<unknown[]>(Array.isArray, "expected an array"),
  nextCursor: lenient(z.string()),
});

const serverTool = z.object({
  name: z.string().min(1),
  // The AI SDK accepts these fields when they are absent, but not when they are null.
  description: lenient(z.string()),
  inputSchema: lenient(jsonObject),
  annotations: lenient(jsonObject),
});

const callResult = z.object({
  content: optional(listOf(resultPart)),
  structuredContent: z.unknown().optional(),
  isError: lenient(z.boolean()),
});

/**
 * Lists a server's tools, and counts each page against the turn's room. A tool without a name, or
 * with the name of an earlier one, is left out, so that it does not cost the others their listing.
 */
export async function listTools(send: SendRequest, room: ReplyRoom): Promise<McpListedTool[]> {
  const tools = new Map<string, McpListedTool>();
  let cursor: string | undefined;
  let count = 0;
  let kept = 0;

  try {
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const page = read(toolsPage, await send("tools/list", { cursor }));
      count += page.tools.length;
      if (count > MAX_LISTED_TOOLS) break;
      const valid = page.tools.flatMap((tool) => parseFast(serverTool, tool).data ?? []);
      const size = estimateLength(valid);
      if (size > room.left) throw new Error(overTurnLimit(room));
      room.keep(size);
      kept += size;

      for (const { name, description, inputSchema, annotations } of valid) {
        const input_schema = inputSchema ?? { type: "object" };
        if (!tools.has(name)) tools.set(name, { name, description, input_schema, annotations });
      }
      cursor = page.nextCursor;
      if (!cursor) return [...tools.values()];
    }
    throw new Error(`it lists more than ${MAX_LISTED_TOOLS} tools, or ${MAX_PAGES} pages of them`);
  } catch (error) {
    room.forget(kept);
    throw error;
  }
}

interface ToolCall {
  name: string;
  given: JsonObject;
  /** The tool's input schema, if this session has listed it. */
  schema: JsonObject | undefined;
}

/** Calls a tool, and counts its result against the turn's room. */
export async function callTool(
  send: SendRequest,
  room: ReplyRoom,
  { name, given, schema }: ToolCall,
) {
  const headers = Object.fromEntries(argumentHeaders(schema, given));
  const result = read(callResult, await send("tools/call", { name, arguments: given }, headers));
  const content = readContent(result.content ?? [], result.structuredContent);
  const { text, data = "", media } = content;
  room.keep(text.length + data.length + (media.length > 0 ? estimateLength(media) : 0));
  return { content, isError: result.isError };
}

function read<Schema extends z.ZodType>(schema: Schema, result: unknown): z.output<Schema> {
  const parsed = parseFast(schema, result);
  if (parsed.success) return parsed.data;
  const [{ path, message } = { path: [], message: "" }] = parsed.error.issues;
  throw new Error(`its reply has an invalid '${formatPath(path)}': ${message}`);
}
