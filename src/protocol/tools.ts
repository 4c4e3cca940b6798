import * as z from "zod";
import type { JsonObject } from "../base/json.ts";
import { isJsonObject } from "../base/json.ts";
import { dispatch, jsonObject, listOf, optional, typeOf } from "../base/zod-schemas.ts";

/** Lifts the Chat Completions form `{type, function: {name, …}}` to the flat one. */
function flatten(value: unknown): unknown {
  if (!isJsonObject(value) || !isJsonObject(value.function)) return value;
  const { function: nested, ...outer } = value;
  return { ...outer, ...nested, type: outer.type };
}

export const toolName = z
  .string()
  .max(128)
  .regex(/^[\w.-]+$/, "expected a name made of letters, digits, '_', '-' and '.'");

// OpenAI and Open Responses both require these three fields on an echoed tool, even as null.
const functionTool = z.preprocess(
  flatten,
  z.looseObject({
    type: z.literal("function"),
    name: toolName,
    description: z.string().nullable().default(null),
    parameters: jsonObject.nullable().default(null),
    strict: z.boolean().nullable().default(null),
  }),
);

const customFormat = z.discriminatedUnion(
  "type",
  [
    z.looseObject({ type: z.literal("text") }),
    z.looseObject({ type: z.literal("grammar"), syntax: z.string(), definition: z.string() }),
  ],
  "expected 'text' or 'grammar'",
);

const customTool = z.looseObject({
  type: z.literal("custom"),
  name: toolName,
  description: optional(z.string()),
  format: optional(customFormat),
});

const namespaceTool = z.looseObject({
  type: z.literal("namespace"),
  name: toolName,
  description: optional(z.string()),
  tools: listOf(dispatch((value) => (typeOf(value) === "custom" ? customTool : functionTool))),
});

/** The tools that OpenAI defines, and that a client can run. */
const BUILT_IN_TYPES = ["tool_search", "apply_patch", "shell", "local_shell"] as const;

/** The hosted tools that can be bound to an MCP tool, each by a setting of its name under `mcp`. */
export const BINDABLE_TOOLS = ["web_search", "code_interpreter", "image_generation"] as const;

/** The tools that a provider runs, under their dated aliases too, and `vendor:name` extensions. */
type HostedToolType =
  | "mcp"
  | "clock"
  | `${string}_search${string}`
  | `${"code_" | "image_generation" | "computer" | "programmatic_" | "video_"}${string}`
  | `${string}:${string}`;

const HOSTED_TYPE = /_search|^(code_|image_generation|computer|mcp$|clock$|programmatic_|video_)|:/;

function isBuiltInType(type: unknown): type is (typeof BUILT_IN_TYPES)[number] {
  return BUILT_IN_TYPES.some((builtIn) => builtIn === type);
}

const otherToolType = z.custom<(typeof BUILT_IN_TYPES)[number] | HostedToolType>(
  (type) => isBuiltInType(type) || (typeof type === "string" && HOSTED_TYPE.test(type)),
  "expected 'function' or another of OpenAI's tool types",
);

const otherTool = z.looseObject({ type: otherToolType });

export const tools = listOf(
  dispatch((value) => {
    switch (typeOf(value)) {
      case "function":
        return functionTool;
      case "custom":
        return customTool;
      case "namespace":
        return namespaceTool;
      default:
        return otherTool;
    }
  }),
);

export type FunctionTool = z.output<typeof functionTool>;
export type CustomTool = z.output<typeof customTool>;
export type NamespaceTool = z.output<typeof namespaceTool>;
export type OtherTool = z.output<typeof otherTool>;
export type Tool = FunctionTool | CustomTool | NamespaceTool | OtherTool;

/** Whether the provider runs a tool. Either side can run a tool search or a shell. */
export function isHosted(tool: Tool): boolean {
  if (tool.type === "function" || tool.type === "custom" || tool.type === "namespace") return false;

  const { type } = tool;
  if (type === "tool_search") return tool.execution !== "client";
  if (type === "shell") return (typeOf(tool.environment) ?? "local") !== "local";
  return !isBuiltInType(type);
}

/** An MCP tool carries its server's credentials, which are never stored or echoed. */
export function withoutCredentials(tool: Tool): Tool {
  if (tool.type === "function") return tool;
  const { authorization: _authorization, headers: _headers, ...rest } = tool;
  const url = tool.server_url;
  return typeof url === "string" ? { ...rest, server_url: url.replace(/[?#].*/s, "") } : rest;
}

/** The values that `withoutCredentials` removes from these tools. */
export function credentialsIn(tools: Tool[]): string[] {
  return tools.flatMap((tool) => {
    if (tool.type === "function") return [];
    const { authorization, headers, server_url: url } = tool;
    const query = typeof url === "string" ? url.split(/[?#&]/).slice(1) : [];
    const values = [
      authorization,
      ...Object.values(isJsonObject(headers) ? headers : {}),
      ...query.map((pair) => pair.replace(/^[^=]*=/, "")),
    ];
    return values.filter((value) => typeof value === "string");
  });
}

const namedFunction = z.preprocess(
  flatten,
  z.looseObject({ type: z.literal("function"), name: z.string(), namespace: optional(z.string()) }),
);

const namedOther = z.looseObject({
  type: otherToolType,
  name: optional(z.string()),
  namespace: optional(z.string()),
});

const namedGroupOrCustom = namedOther.extend({ type: z.enum(["custom", "namespace"]) });

const toolReference = dispatch((value) => {
  const type = typeOf(value);
  if (type === "function") return namedFunction;
  return type === "custom" || type === "namespace" ? namedGroupOrCustom : namedOther;
});

export const toolMode = z.enum(["none", "auto", "required"]);

const allowedTools = z.object({
  type: z.literal("allowed_tools"),
  mode: optional(toolMode).transform((mode) => mode ?? "auto"),
  tools: listOf(toolReference),
});

export const toolChoice = dispatch((value) => {
  if (!isJsonObject(value)) return toolMode;
  return value.type === "allowed_tools" ? allowedTools : toolReference;
});

export type ToolMode = z.output<typeof toolMode>;
export type ToolReference = z.output<typeof toolReference>;
export type ToolChoice = z.output<typeof toolChoice>;

/** The schema that a function's arguments must fit. One without parameters takes none. */
export function argumentsSchema({ parameters }: FunctionTool): JsonObject {
  return { type: "object", ...(parameters ?? { properties: {}, additionalProperties: false }) };
}
