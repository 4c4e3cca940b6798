import { mintId } from "../../protocol/ids.ts";
import { otherItemType } from "../../protocol/items.ts";
import { parseJsonObject } from "../../protocol/json.ts";
import type { ApprovalRequest, McpListedTool } from "../../protocol/mcp.ts";
import type { CallWriter, OtherFields, Reply } from "../backend.ts";
import type { NativeState } from "../entry.ts";
import { describeError } from "./call-result.ts";
import { isAllowed, type NamedServer, scopeOf } from "./hosted-tools.ts";
import type { Searcher, ToolResult } from "./tool-host.ts";

// The items of hosted tools, each with its events.

export type Open = Reply["openOther"];

/** A call that the model has written whole. */
export type Job = (signal: AbortSignal) => Promise<void>;

export const PREFIXES = {
  mcp_list_tools: "mcpl",
  mcp_call: "mcp",
  mcp_approval_request: "mcpr",
  web_search_call: "ws",
};

function openItem(open: Open, type: keyof typeof PREFIXES, fields: object, native?: NativeState) {
  const item: OtherFields = { type: otherItemType.parse(type), ...fields };
  item.id ??= mintId(PREFIXES[type]);
  const writer = open(item);
  Object.assign(writer.native, native, { isHosted: true });

  const report = (stage: string) => writer.relay({ type: `response.${type}.${stage}` });
  return { writer, report, close: (last: object = {}) => writer.close({ ...item, ...last }) };
}

export async function listTools(
  open: Open,
  named: NamedServer,
  signal: AbortSignal,
): Promise<McpListedTool[]> {
  const { tool, server } = named;
  const { writer, report, close } = openItem(open, "mcp_list_tools", {
    server_label: tool.server_label,
    tools: [],
  });
  writer.native.scope = scopeOf(named);
  report("in_progress");

  const { tools: all, error } = await server.list(signal);
  const tools = all.filter((listed) => isAllowed(listed, tool));
  report(error ? "failed" : "completed");
  close({ tools, error });
  return tools;
}

/** `run` gives the result. It is called only once the model's reply is known to be sound. */
export function openMcpCall(
  open: Open,
  fields: { id?: string; server_label: string; name: string; approval_request_id?: string },
  run: (text: string, signal: AbortSignal) => Promise<ToolResult>,
  whole: (job: Job) => void,
): CallWriter {
  const begun = { approval_request_id: null, ...fields, arguments: "", output: null, error: null };
  const { writer, report, close } = openItem(open, "mcp_call", { ...begun, status: "in_progress" });
  let text = "";
  report("in_progress");

  return {
    native: writer.native,
    write(delta) {
      text += delta;
      if (delta !== "") writer.relay({ type: "response.mcp_call_arguments.delta", delta });
    },
    close: () =>
      whole(async (signal) => {
        writer.relay({ type: "response.mcp_call_arguments.done", arguments: text });
        const { output = null, error = null } = await run(text, signal);
        const status = error ? "failed" : "completed";
        report(status);
        close({ arguments: text, output, error, status });
      }),
  };
}

export function openApprovalRequest(
  open: Open,
  request: Omit<ApprovalRequest, "type">,
  native: NativeState,
): void {
  openItem(open, "mcp_approval_request", request, native).close();
}

export function openSearch(open: Open, searcher: Searcher, text: string, native: NativeState): Job {
  const query = String(parseJsonObject(text)?.query ?? "");
  const begun = { status: "in_progress", action: { type: "search", query } };
  const { writer, report, close } = openItem(open, "web_search_call", begun, native);
  report("in_progress");

  return async (signal) => {
    report("searching");
    const { output, error } = await searcher.search(query, signal);
    writer.native.result = output ?? describeError(error);
    if (!error) report("completed");
    close({ status: error ? "failed" : "completed" });
  };
}

/** Gathers a call's arguments, for an item that can be shown only once they are whole. */
export function gathering(
  origin: string,
  whole: (text: string, native: NativeState) => void,
): CallWriter {
  const native = { origin };
  let text = "";
  return {
    native,
    write(piece) {
      text += piece;
    },
    close: () => whole(text, native),
  };
}
