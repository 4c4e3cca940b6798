import type { JsonObject } from "../../base/json.ts";
import type { McpError, McpListedTool } from "./schemas.ts";

/** One turn's session with a server. A failure is a result here, and never a rejection. */
export interface ToolServer {
  /** Tells this server from every other. It holds no credentials. */
  readonly address: string;
  list(signal: AbortSignal): Promise<{ tools: McpListedTool[]; error?: string }>;
  call(name: string, given: JsonObject, signal: AbortSignal): Promise<ToolResult>;
  close(): Promise<void>;
}

export type ToolResult =
  { output: string; error?: undefined } | { output?: undefined; error: McpError };
