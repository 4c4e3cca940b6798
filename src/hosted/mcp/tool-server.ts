import type { JsonObject } from "../../base/json.ts";
import type { McpError, McpListedTool } from "./schemas.ts";

/** One turn's session with an MCP server. Its methods return a failure, and never reject. */
export interface ToolServer {
  /** Identifies the server. It holds no credentials. */
  readonly address: string;
  list(signal: AbortSignal): Promise<{ tools: McpListedTool[]; error?: string }>;
  call(name: string, given: JsonObject, signal: AbortSignal): Promise<ToolResult>;
  close(): Promise<void>;
}

export type ToolResult =
  { output: string; error?: undefined } | { output?: undefined; error: McpError };
