import type { JsonObject } from "../../../base/json.ts";
import { ApiError, quote } from "../../../protocol/errors.ts";
import type { CreateRequest } from "../../../protocol/request.ts";
import type { Tool, ToolChoice } from "../../../protocol/tools.ts";
import { SEARCH_INCLUDES } from "../search-blocks.ts";
import { CLIENT_TOOLS } from "./client-tools.ts";
import type { DatedTool, MessageParam, MessagesBody, ToolParam } from "./schema.ts";

const MODES = { auto: "auto", any: "required", none: "none" } as const;

/** Turns a request's tools and its `tool_choice` into the fields of a turn. */
export function readTools(body: MessagesBody): Partial<CreateRequest> {
  const { tools: given = [], tool_choice: choice } = body;
  checkNames(given);
  const tools = shownTools(body).map(toTool);
  const search = given.find(isWebSearch);

  return {
    tools,
    tool_choice: choice && toChoice(choice, search),
    parallel_tool_calls: choice?.disable_parallel_tool_use ? false : undefined,
    max_tool_calls: search?.max_uses,
    include: search && SEARCH_INCLUDES,
    // Without its only tools, the model would answer from memory as if it had used them.
    needsHostedTools: !tools.some(({ type }) => type === "function"),
  };
}

/** Pairs each tool as the client wrote it with the tool that stands for it in the turn. */
export function writtenTools(body: MessagesBody, written: JsonObject[]) {
  const shown = new Set(shownTools(body));
  return (body.tools ?? []).map((parsed, index) => ({
    written: written[index] ?? {},
    tool: isToolSearch(parsed) ? undefined : toTool(parsed),
    isHidden: !shown.has(parsed),
  }));
}

function checkNames(tools: ToolParam[]): void {
  const names = new Set<string>();
  for (const [index, { name }] of tools.entries()) {
    if (names.has(name)) {
      const param = `tools[${index}].name`;
      const message = `Invalid value for '${param}': another tool is named ${quote(name)} too.`;
      throw new ApiError("invalidValue", message, { param });
    }
    names.add(name);
  }
}

/**
 * A deferred tool is hidden until the history refers to it, and then follows the others in that
 * order. Callsign does not run Anthropic's tool search, so with that one nothing is hidden.
 */
function shownTools({ tools = [], messages, tool_choice: choice }: MessagesBody): ToolParam[] {
  if (tools.some(isToolSearch)) return tools.filter((tool) => !isToolSearch(tool));
  const deferred = new Map(
    tools.flatMap((tool) => (tool.defer_loading ? [[tool.name, tool]] : [])),
  );
  if (deferred.size === 0) return tools;

  const named = new Set(messages.flatMap(toolsNamedIn));
  if (choice?.type === "tool") named.add(choice.name);
  const found = [...named].flatMap((name) => deferred.get(name) ?? []);
  return [...tools.filter((tool) => !tool.defer_loading), ...found];
}

function toolsNamedIn({ content }: MessageParam): string[] {
  return content.flatMap((block) => {
    if (block.type === "tool_use") return [block.name];
    const inner = block.type === "tool_result" ? (block.content ?? []) : [];
    return inner.flatMap((each) => (each.type === "tool_reference" ? [each.tool_name] : []));
  });
}

function toTool(tool: ToolParam): Tool {
  const { name } = tool;
  if (!("type" in tool)) {
    const examples = tool.input_examples?.map((each) => `Example input: ${JSON.stringify(each)}`);
    const description = [tool.description ?? [], examples ?? []].flat().join("\n") || null;
    const { input_schema: parameters, strict = null } = tool;
    return { type: "function", name, description, parameters, strict };
  }

  const kind = tool.type.replace(/_\d+$/, "");
  const definition = CLIENT_TOOLS.get(kind);
  if (definition) return { type: "function", name, ...definition, strict: null };
  if (kind !== "web_search") return { type: `anthropic:${kind}` };

  const [allowed_domains, blocked_domains] = [tool.allowed_domains, tool.blocked_domains].map(
    (domains) => (domains?.length ? domains : undefined),
  );
  const filters = (allowed_domains ?? blocked_domains) && { allowed_domains, blocked_domains };
  return { type: "web_search", filters, user_location: tool.user_location };
}

function toChoice(
  choice: NonNullable<MessagesBody["tool_choice"]>,
  search: DatedTool | undefined,
): ToolChoice {
  if (choice.type !== "tool") return MODES[choice.type];
  return choice.name === search?.name
    ? { type: "web_search" }
    : { type: "function", name: choice.name };
}

function isWebSearch(tool: ToolParam): tool is DatedTool {
  return "type" in tool && tool.type.startsWith("web_search_");
}

function isToolSearch(tool: ToolParam): boolean {
  return "type" in tool && tool.type.startsWith("tool_search_tool_");
}
