import { mintId } from "../../protocol/ids.ts";
import type { CallWriter } from "../../turn/backend.ts";
import type { HostedCallTarget, OpenItem } from "../../turn/tools/hosted-tool.ts";
import { openHostedItem } from "../hosted-item.ts";
import type { McpListedTool } from "./schemas.ts";
import type { DeclaredServer } from "./servers.ts";
import { allowedAmong, scopeOf } from "./servers.ts";
import { type ToolResult, wholeText } from "./tool-server.ts";

export const CALL_PREFIX = "mcp";

/** Lists a server's tools into an `mcp_list_tools` item, and returns those that the request allows. */
export async function listServerTools(
  openItem: OpenItem,
  declared: DeclaredServer,
  signal: AbortSignal,
): Promise<McpListedTool[]> {
  const { tool, server } = declared;
  const { server_label } = tool;
  const { writer, close } = openHostedItem(openItem, {
    type: "mcp_list_tools",
    server_label,
    tools: [],
    id: mintId("mcpl"),
  });
  writer.native.scope = scopeOf(declared);
  writer.relay({ type: "response.mcp_list_tools.in_progress" });

  const { tools: all, error } = await server.list(signal);
  const tools = allowedAmong(all, tool);
  writer.relay({ type: `response.mcp_list_tools.${error ? "failed" : "completed"}` });
  close({ tools, error });
  return tools;
}

/** Opens an `mcp_call` item. `call` gets its result, once the model's whole reply has passed. */
export function openMcpCall(
  { openItem, enqueue }: HostedCallTarget,
  fields: { id?: string; server_label: string; name: string; approval_request_id?: string },
  call: (text: string, signal: AbortSignal) => Promise<ToolResult>,
): CallWriter {
  const { writer, close } = openHostedItem(openItem, {
    type: "mcp_call",
    approval_request_id: null,
    ...fields,
    arguments: "",
    output: null,
    error: null,
    status: "in_progress",
    id: fields.id ?? mintId(CALL_PREFIX),
  });
  let text = "";
  writer.relay({ type: "response.mcp_call.in_progress" });

  async function run(signal: AbortSignal): Promise<void> {
    writer.relay({ type: "response.mcp_call_arguments.done", arguments: text });
    const { content, error = null } = await call(text, signal);
    const output = content ? wholeText(content) : null;
    if (content?.media.length) writer.native.media = content.media;
    const status = error ? "failed" : "completed";
    writer.relay({ type: `response.mcp_call.${status}` });
    close({ arguments: text, output, error, status });
  }

  return {
    native: writer.native,
    write(delta) {
      text += delta;
      if (delta !== "") writer.relay({ type: "response.mcp_call_arguments.delta", delta });
    },
    close: () => enqueue({ name: fields.name, hasSideEffects: true, run }),
  };
}
