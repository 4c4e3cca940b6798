import { quote } from "../../protocol/errors.ts";
import type { McpListedTool } from "../../protocol/mcp.ts";
import type { FunctionTool, ToolChoice, ToolReference } from "../../protocol/tools.ts";
import { badChoice } from "../tools/list-tools.ts";
import type { HostedNames } from "./hosted-names.ts";
import {
  forcesClientTool,
  type HostedTools,
  isAllowed,
  isSearch,
  type NamedServer,
} from "./hosted-tools.ts";

/** A hosted tool, as the function that the model is offered. */
export interface Offered {
  declared: FunctionTool;
  /** Undefined for the search. */
  source?: { named: NamedServer; listed: McpListedTool };
}

const searchFunction = (name: string): FunctionTool => ({
  type: "function",
  name,
  description: "Searches the web.",
  parameters: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
  strict: null,
});

/** By the function's name. */
export function offerHosted(
  { servers, searcher }: HostedTools,
  lists: Map<string, McpListedTool[]>,
  names: HostedNames,
) {
  const offered = new Map<string, Offered>();
  if (searcher) offered.set(names.search, { declared: searchFunction(names.search) });

  for (const [label, named] of servers) {
    const allowed = (lists.get(label) ?? []).filter((listed) => isAllowed(listed, named.tool));
    for (const [place, listed] of allowed.entries()) {
      // A server's description is said once, with its first tool.
      const preface = place === 0 ? named.tool.server_description : undefined;
      const name = names.ofTool(label, listed.name);
      const description = [preface, listed.description].filter(Boolean).join("\n\n") || null;
      const declared: FunctionTool = {
        type: "function",
        name,
        description,
        parameters: listed.input_schema,
        strict: null,
      };
      offered.set(name, { declared, source: { named, listed } });
    }
  }
  return offered;
}

/** A `tool_choice` in terms of those functions. A call is owed only until one has been made. */
export function lowerChoice(
  choice: ToolChoice = "auto",
  offered: Map<string, Offered>,
  hasCalled: boolean,
): ToolChoice {
  const relaxed = <Mode>(mode: Mode) => (hasCalled && mode === "required" ? "auto" : mode);
  if (typeof choice === "string") return relaxed(choice);

  if (forcesClientTool(choice)) return choice;
  if (choice.type !== "allowed_tools") {
    if (hasCalled) return "auto";
    const tools = lowerReference(choice, offered);
    if (tools.length === 0)
      throw badChoice(
        `names a tool that MCP server ${quote(`${choice.server_label}`)} does not offer`,
      );
    const [only = choice] = tools;
    return tools.length === 1 ? only : { type: "allowed_tools", mode: "required", tools };
  }
  const tools = choice.tools.flatMap((each) => lowerReference(each, offered));
  return { ...choice, mode: relaxed(choice.mode), tools };
}

function lowerReference(reference: ToolReference, offered: Map<string, Offered>): ToolReference[] {
  const search = isSearch(reference) && [...offered.values()].find(({ source }) => !source);
  if (search) return [{ type: "function", name: search.declared.name }];
  if (`${reference.type}` !== "mcp") return [reference];

  return [...offered].flatMap(([name, { source }]) => {
    const isOfServer =
      source !== undefined && source.named.tool.server_label === reference.server_label;
    return isOfServer && (reference.name ?? source.listed.name) === source.listed.name
      ? [{ type: "function" as const, name }]
      : [];
  });
}
