import type { JsonObject } from "../../protocol/json.ts";
import type { McpError, McpListedTool, McpTool } from "../../protocol/mcp.ts";

/** Reaches the servers whose tools Callsign runs itself. */
export interface ToolHost {
  /** Throws the refusal of a server that a request may not name. It contacts nothing yet. */
  serverFor(tool: McpTool, param: string): ToolServer;
  /** Undefined unless the configuration has bound `web_search` to a tool. */
  searcher(): Searcher | undefined;
  /** The most calls that one response may make, whatever its request allows. */
  readonly maxCalls: number;
}

/** One turn's session with a server. A failure is a result here, and never a rejection. */
export interface ToolServer {
  /** Tells this server from every other. It holds no credentials. */
  readonly address: string;
  list(signal: AbortSignal): Promise<{ tools: McpListedTool[]; error?: string }>;
  call(name: string, given: JsonObject, signal: AbortSignal): Promise<ToolResult>;
  close(): Promise<void>;
}

export interface Searcher {
  search(query: string, signal: AbortSignal): Promise<ToolResult>;
  close(): Promise<void>;
}

export type ToolResult =
  { output: string; error?: undefined } | { output?: undefined; error: McpError };
