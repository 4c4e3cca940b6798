import type { JsonObject } from "../base/json.ts";
import type { HostedTool, HostedTurn } from "../turn/tools/hosted-tool.ts";
import type { ServerDirectory } from "./mcp/client/server-directory.ts";
import type { Binding } from "./mcp/settings.ts";
import type { ToolResult } from "./mcp/tool-server.ts";
import {
  type CallRunner,
  type DeclaredTool,
  type SingleFunction,
  singleFunctionTool,
} from "./single-function.ts";

/** The MCP tool that one of OpenAI's tools is bound to, in a session that is the turn's own. */
export interface BoundTarget<Settings extends Binding = Binding> extends DeclaredTool {
  turn: HostedTurn;
  binding: Settings;
  /** Calls the tool with the model's text. The model cannot set any of the other arguments. */
  call(text: string, signal: AbortSignal, others?: JsonObject): Promise<ToolResult>;
  /** The tool's input schema. Undefined if its server cannot list it now. */
  schema(signal: AbortSignal): Promise<JsonObject | undefined>;
}

/** One of OpenAI's tools, run as the MCP tool that the configuration binds it to. */
export function boundTool<Settings extends Binding>(
  kind: SingleFunction,
  binding: Settings | undefined,
  servers: ServerDirectory,
  open: (target: BoundTarget<Settings>) => CallRunner | Promise<CallRunner>,
): HostedTool {
  return singleFunctionTool(kind, async ([declared], turn) => {
    const server = binding && servers.openConfigured(binding.server, turn);
    if (!binding || !server) return undefined;

    const runner = await open({
      ...declared,
      turn,
      binding,
      call: (text, signal, others) =>
        server.call(binding.tool, { ...others, [binding.argument]: text }, signal),
      async schema(signal) {
        const listing = await server.list(signal).catch(() => undefined);
        return listing?.tools.find(({ name }) => name === binding.tool)?.input_schema;
      },
    });
    return { ...runner, close: () => void server.close() };
  });
}

/** The parameters of a function that takes one text. */
export function textParameter(name: string): JsonObject {
  return { type: "object", properties: { [name]: { type: "string" } }, required: [name] };
}

/** A model's value as the text that it stands for. */
export function asText(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}
