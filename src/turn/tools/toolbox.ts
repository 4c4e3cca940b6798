import { parseJsonObject } from "../../base/json.ts";
import { type CustomTool, type FunctionTool, isHosted, type Tool } from "../../protocol/tools.ts";
import { BUILT_IN_TOOLS } from "./built-in-tools.ts";
import { FunctionNames } from "./function-names.ts";
import {
  keyOf,
  type ListedTool,
  plainToolType,
  TOP_LEVEL,
  type ToolIdentity,
} from "./list-tools.ts";

/**
 * Presents every tool that the client runs as a plain function, each under a name of its own,
 * and knows which tool a function's name stands for.
 */
export class Toolbox {
  readonly #byName = new Map<string, ListedTool>();
  readonly #byDottedName = new Map<string, ListedTool | undefined>();
  readonly #names = new FunctionNames();

  constructor(tools: ListedTool[]) {
    // The client's own functions keep their names, so they choose first.
    for (const each of tools.filter(isPlain)) this.#add(each, each.name ?? "");
    for (const each of tools) {
      if (!isPlain(each) && !isHosted(each.tool)) this.#add(each, this.nameOf(each));
    }
  }

  /** The name of a tool or of a past call as a function. It is never that of another tool. */
  nameOf(identity: ToolIdentity): string {
    const { name = plainToolType(identity.type), namespace = TOP_LEVEL } = identity;
    const wanted = namespace === TOP_LEVEL ? name : `${namespace}__${name}`;
    return this.#names.find(keyOf(identity), wanted);
  }

  /** The tool that was offered as the function of this name. */
  find(name: string): ListedTool | undefined {
    return this.#byName.get(name);
  }

  /** Models also call a tool `namespace.name`, as prompts that were written for OpenAI do. */
  findDotted(name: string): ListedTool | undefined {
    return this.#byDottedName.get(name);
  }

  lower(listed: ListedTool): Tool {
    const { tool, group } = listed;
    if (isPlain(listed) && !group && tool.defer_loading === undefined) return tool;

    const shape = shapeOf(tool);
    if (!shape) return tool;
    // A namespace's description is given once, with its first tool.
    const preface = group?.tools[0] === tool ? group.description : undefined;
    const description = [preface, shape.description].filter(Boolean).join("\n\n") || null;
    const { allowed_callers, output_schema } = tool;
    const name = this.nameOf(listed);
    return {
      type: "function",
      name,
      strict: null,
      allowed_callers,
      output_schema,
      ...shape,
      description,
    };
  }

  #add(tool: ListedTool, name: string): void {
    this.#byName.set(name, tool);
    this.#names.reserve(keyOf(tool), name);

    const dotted = `${tool.namespace ?? TOP_LEVEL}.${tool.name ?? tool.type}`;
    this.#byDottedName.set(dotted, this.#byDottedName.has(dotted) ? undefined : tool);
  }
}

function isPlain({ type, namespace = TOP_LEVEL }: ListedTool): boolean {
  return type === "function" && namespace === TOP_LEVEL;
}

type FunctionShape = Pick<FunctionTool, "description" | "parameters"> & { strict?: boolean | null };

/** Returns undefined for a tool that the provider runs, which is not lowered. */
function shapeOf(tool: ListedTool["tool"]): FunctionShape | undefined {
  switch (tool.type) {
    case "function":
      return { description: tool.description, parameters: tool.parameters, strict: tool.strict };
    case "custom":
      return customShape(tool);
    default:
      return isHosted(tool) ? undefined : BUILT_IN_TOOLS.get(tool.type)?.describe(tool);
  }
}

function customShape({ description, format }: CustomTool): FunctionShape {
  // A description written for OpenAI may forbid JSON, but a function's arguments have to be JSON.
  const lines = [
    description,
    "Put the tool's whole input, as plain text, in the 'input' argument.",
  ];
  if (format?.type === "grammar") {
    lines.push(`That text must match this ${format.syntax} grammar:\n${format.definition}`);
  }
  return {
    description: lines.filter(Boolean).join("\n\n"),
    parameters: { type: "object", properties: { input: { type: "string" } }, required: ["input"] },
  };
}

/**
 * Reads a lowered custom tool's input from its arguments. If they hold a single string, that is the
 * input, whatever the model named it.
 */
export function customInputIn(json: string): { input: string; isMisnamed: boolean } | undefined {
  const given = parseJsonObject(json) ?? {};
  if (typeof given.input === "string") return { input: given.input, isMisnamed: false };

  const [only, ...others] = Object.values(given);
  const isSingle = typeof only === "string" && others.length === 0;
  return isSingle ? { input: only, isMisnamed: true } : undefined;
}
