import type { JsonObject } from "../../base/json.ts";
import type { MediaPart } from "../../protocol/content.ts";
import type { McpError, McpListedTool } from "./schemas.ts";

/** One turn's session with an MCP server. A failure of the server's is returned, and not thrown. */
export interface ToolServer {
  /** Identifies the server. It holds no credentials. */
  readonly address: string;
  /** Takes the process or the connections that it needs. It throws if Callsign has none to spare. */
  reserve(signal: AbortSignal): Promise<void>;
  /** Also takes the memory for one call, which then cannot be refused for lack of room. */
  reserveCall(signal: AbortSignal): Promise<void>;
  /** It throws if Callsign is overloaded. */
  list(signal: AbortSignal): Promise<{ tools: McpListedTool[]; error?: string }>;
  /** It never throws. An error for lack of room says whether the call was made. */
  call(name: string, given: JsonObject, signal: AbortSignal): Promise<ToolResult>;
  close(): Promise<void>;
}

/** What a tool has returned. */
export interface ToolContent {
  text: string;
  /** Its `structuredContent` as JSON, if the text does not say the same. */
  data?: string;
  media: MediaPart[];
}

export type ToolResult =
  { content: ToolContent; error?: undefined } | { content?: undefined; error: McpError };

export function wholeText({ text, data }: ToolContent): string {
  return text && data ? `${text}\n${data}` : (data ?? text);
}
