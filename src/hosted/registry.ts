import type { HostedTool } from "../turn/tools/hosted-tool.ts";
import { codeInterpreterTool } from "./code-interpreter/code-interpreter-tool.ts";
import { fileSearchTool } from "./file-search/file-search-tool.ts";
import { imageGenerationTool } from "./image-generation/image-generation-tool.ts";
import { ServerDirectory } from "./mcp/client/server-directory.ts";
import { mcpTool } from "./mcp/mcp-tool.ts";
import type { McpSettings } from "./mcp/settings.ts";
import { webSearchTool } from "./web-search/web-search-tool.ts";

/** Every tool that Callsign runs itself. Their functions are offered to a model in this order. */
export function createHostedTools({ mcp }: { mcp: McpSettings }): HostedTool[] {
  const servers = new ServerDirectory(mcp);
  return [
    webSearchTool(mcp, servers),
    fileSearchTool(),
    codeInterpreterTool(mcp, servers),
    imageGenerationTool(mcp, servers),
    mcpTool(servers),
  ];
}
