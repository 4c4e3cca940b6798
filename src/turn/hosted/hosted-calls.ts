import { mintId } from "../../protocol/ids.ts";
import { otherItemType } from "../../protocol/items.ts";
import { parseJsonObject } from "../../protocol/json.ts";
import type { ApprovalRequest, McpListedTool } from "../../protocol/mcp.ts";
import type { CallWriter, OtherFields, Reply } from "../backend.ts";
import type { NativeState } from "../entry.ts";
import { describeError } from "./hosted-history.ts";
import { isAllowed, type NamedServer } from "./hosted-tools.ts";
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

function openItem(open: Open, type: keyof typeof PREFIXES, fields: object) {
  const item: OtherFields = {
    type: otherItemType.parse(type),
    id: mintId(PREFIXES[type]),
    ...fields,
  };
  const writer = open(item);
  writer.native.isHosted = true;

  const report = (stage: string) => writer.relay({ type: `response.${type}.${stage}` });
  return { writer, report, close: (last: object = {}) => writer.close({ ...item, ...last }) };
}

export async function listTools(
  open: Open,
  { tool, server }: NamedServer,
  signal: AbortSignal,
): Promise<McpListedTool[]> {
  const { report, close } = openItem(open, "mcp_list_tools", {
    server_label: tool.server_label,
    tools: [],
  });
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
  fields: { server_label: string; name: string; approval_request_id?: string },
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

export function openApprovalRequest(open: Open, request: Omit<ApprovalRequest, "type">): void {
  openItem(open, "mcp_approval_request", request).close();
}

export function openSearch(open: Open, searcher: Searcher, text: string, native: NativeState): Job {
  const query = String(parseJsonObject(text)?.query ?? "");
  const { writer, report, close } = openItem(open, "web_search_call", {
    status: "in_progress",
    action: { type: "search", query },
  });
  const { origin: _, ...ofCall } = native;
  Object.assign(writer.native, ofCall);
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
export function gathering(whole: (text: string, native: NativeState) => void): CallWriter {
  const native = { origin: "" };
  let text = "";
  return {
    native,
    write(piece) {
      text += piece;
    },
    close: () => whole(text, native),
  };
}
