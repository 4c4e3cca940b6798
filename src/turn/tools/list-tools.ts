import { parseFast } from "../../base/zod-schemas.ts";
import { ApiError, quote } from "../../protocol/errors.ts";
import { kindOf } from "../../protocol/item-kinds.ts";
import type { Item } from "../../protocol/items.ts";
import type { Limits } from "../../protocol/limits.ts";
import { OptionsSize } from "../../protocol/request-size.ts";
import {
  type NamespaceTool,
  type Tool,
  type ToolReference,
  tools as toolsSchema,
} from "../../protocol/tools.ts";
import type { History } from "../history/entry.ts";
import type { Step } from "../history/steps.ts";

/** The fields that identify a tool. A call has the same fields, with the call's own type. */
export interface ToolIdentity {
  type: string;
  name?: string;
  namespace?: string;
}

/** One tool that the model could call, taken out of its namespace. */
export interface ListedTool extends ToolIdentity {
  tool: Exclude<Tool, NamespaceTool>;
  group?: NamespaceTool;
  /** The tool stays out of the prompt until a tool search has found it. */
  isDeferred: boolean;
}

/** The namespace that top-level tools are in. */
export const TOP_LEVEL = "functions";

/** A key that a tool and its calls share. A function and a custom tool of one name have one key. */
export function keyOf({ type, name, namespace }: ToolIdentity): string {
  const kind = plainToolType(type);
  return kind === "function" || kind === "custom" ? `${namespace ?? TOP_LEVEL}/${name}` : kind;
}

/** The plain type of a tool, given its dated or preview type, or the type of a call to it. */
export function plainToolType(type: string): string {
  return kindOf(type).tool ?? type.replace(/(_use)?(_preview)?(_\d{4}_\d\d_\d\d)?$/, "");
}

/** The request's tools, then those that its history loaded. A tool loaded again is replaced. */
export function listTools(declared: Tool[], steps: Step[]): ListedTool[] {
  // Tools without a name, such as MCP servers, may come several times.
  const listed = new Map<string | ListedTool, ListedTool>();

  for (const [index, tool] of declared.entries()) {
    for (const each of flatten(tool)) {
      if (each.name !== undefined && listed.has(keyOf(each))) throw duplicate(each.name, index);
      listed.set(each.name === undefined ? each : keyOf(each), each);
    }
  }

  function load(item: Item): void {
    if (loadsTools(item)) for (const each of toolsLoadedBy(item)) listed.set(keyOf(each), each);
  }
  for (const step of steps) {
    if (step.type === "input") load(step.item);
    else for (const { output } of step.entries) if (output) load(output);
  }
  return [...listed.values()];
}

function loadsTools({ type }: Item): boolean {
  return type === "additional_tools" || type === "tool_search_output";
}

/** Holds the tools that a whole history loads to the limits of those that a request declares. */
export function checkLoadedTools({ stored, input }: History, limits: Limits): void {
  const size = new OptionsSize(limits, "The tools that the history loads");
  for (const entries of [stored, input]) {
    for (const { item } of entries) {
      if (!loadsTools(item) || !("tools" in item)) continue;
      size.add(item.tools, "input");
      size.addTools(item.tools, "input");
    }
  }
}

export function toolsLoadedBy(item: Item): ListedTool[] {
  if (!loadsTools(item)) return [];

  const tools = parseFast(toolsSchema, "tools" in item && item.tools).data ?? [];
  const isSearchResult = item.type === "tool_search_output";
  return tools
    .flatMap(flatten)
    .map((each) => (isSearchResult ? { ...each, isDeferred: false } : each));
}

/** The tools that a request declares and that its history loads, before calls have been paired. */
export function toolsKnownTo(declared: Tool[], { stored, input }: History): ListedTool[] {
  const loaded = [...stored, ...input].flatMap(({ item }) => toolsLoadedBy(item));
  return [...declared.flatMap(flatten), ...loaded];
}

function flatten(tool: Tool): ListedTool[] {
  if (tool.type !== "namespace") {
    const name = tool.type === "function" || tool.type === "custom" ? tool.name : undefined;
    return [{ type: tool.type, name, tool, isDeferred: tool.defer_loading === true }];
  }
  return tool.tools
    .flatMap(flatten)
    .map((each) => ({ ...each, namespace: tool.name, group: tool }));
}

/**
 * Finds the tools that the entries of a `tool_choice` mean. It throws if one is unknown or
 * ambiguous.
 */
export function resolveReferences(references: ToolReference[], listed: ListedTool[]) {
  const byKey = groupBy(listed, keyOf);
  const byNamespace = groupBy(listed, ({ namespace }) => namespace);
  const byName = groupBy(listed, ({ type, name }) => `${type}/${name}`);

  const groups = references.map((reference) => {
    const { type, name, namespace } = reference;
    const label = quote(name ?? type);
    const exact = type === "namespace" ? byNamespace.get(name ?? "") : byKey.get(keyOf(reference));
    if (exact) return exact;

    // OpenAI's schema gives a reference no namespace, so a name alone may mean a tool inside one.
    const inner = namespace === undefined ? byName.get(`${type}/${name}`) : undefined;
    if (!inner) throw badChoice(`names ${label}, which is not in 'tools'`);
    if (inner.length > 1) throw badChoice(`names ${label}, which several namespaces hold`);
    return inner;
  });
  return [...new Set(groups)].flat();
}

function groupBy<Key>(listed: ListedTool[], keyFor: (tool: ListedTool) => Key) {
  const groups = new Map<Key, ListedTool[]>();
  for (const tool of listed) {
    const group = groups.get(keyFor(tool)) ?? [];
    group.push(tool);
    groups.set(keyFor(tool), group);
  }
  return groups;
}

export function badChoice(problem: string): ApiError {
  return new ApiError("invalidValue", `'tool_choice' ${problem}.`, { param: "tool_choice" });
}

function duplicate(name: string, index: number): ApiError {
  const message = `Two tools are named ${quote(name)}. Give each tool its own name.`;
  return new ApiError("invalidValue", message, { param: `tools[${index}].name` });
}
