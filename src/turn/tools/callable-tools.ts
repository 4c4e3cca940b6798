import { type JsonObject, parseJsonObject } from "../../base/json.ts";
import { argumentsSchema, type FunctionTool } from "../../protocol/tools.ts";
import type { CallStart } from "../backend.ts";
import { BUILT_IN_TOOLS } from "./built-in-tools.ts";
import { keyOf, type ListedTool, TOP_LEVEL } from "./list-tools.ts";
import { customInputIn, type Toolbox } from "./toolbox.ts";

export type CallName = Pick<CallStart, "name" | "namespace">;

/** A tool that a function call can name. */
export interface CallableTool extends CallName {
  /** The function as the model was offered it. Undefined if it was offered as another kind of tool. */
  declaration: FunctionTool | undefined;
  /** What its arguments are validated against, and mended to fit. */
  schema: JsonObject | undefined;
  /**
   * Present for a lowered custom or built-in tool, which reads more forms than its schema describes.
   * Its call is released exactly if this finds no problem. The problem completes the phrase "arguments that …".
   */
  problemWith?(argumentsText: string): string | undefined;
}

/** Finds the tool that a model's call means, under the names that its upstream was sent. */
export class CallableTools {
  readonly #tools: ListedTool[];
  readonly #toolbox: Toolbox | undefined;
  #byKey: Map<string, ListedTool> | undefined;
  #byPlainName: Map<string, Set<ListedTool>> | undefined;

  constructor(tools: ListedTool[], toolbox: Toolbox | undefined) {
    this.#tools = tools;
    this.#toolbox = toolbox;
  }

  /** The tool that has exactly this name. */
  find({ name, namespace }: CallName): CallableTool | undefined {
    if (this.#toolbox && !namespace) return this.#describe(this.#toolbox.find(name));

    this.#byKey ??= new Map(this.#tools.map((tool) => [keyOf(tool), tool]));
    return this.#describe(this.#byKey.get(keyOf({ type: "function", name, namespace })));
  }

  /** The lowered tool that is called `namespace.name`, as in prompts that were written for OpenAI. */
  findQualified({ name, namespace }: CallName): CallableTool | undefined {
    return namespace ? undefined : this.#describe(this.#toolbox?.findDotted(name));
  }

  /**
   * The only function whose name differs from this one in nothing but case, separators, or pieces
   * of call syntax around it. A misspelt name or a missing namespace is never guessed.
   */
  findNearest({ name, namespace }: CallName): CallableTool | undefined {
    this.#byPlainName ??= this.#indexPlainNames();
    const given = plainName((namespace === TOP_LEVEL ? "" : (namespace ?? "")) + bareName(name));
    const [only, other] = this.#byPlainName.get(given) ?? [];
    const tool = given === "" || other ? undefined : this.#describe(only);
    return tool?.declaration && tool;
  }

  #indexPlainNames(): Map<string, Set<ListedTool>> {
    const index = new Map<string, Set<ListedTool>>();
    for (const tool of this.#tools) {
      const { name = tool.type, namespace = "" } = tool;
      for (const each of [
        namespace === TOP_LEVEL ? name : namespace + name,
        this.#toolbox?.nameOf(tool) ?? name,
      ]) {
        const key = plainName(each);
        index.set(key, (index.get(key) ?? new Set<ListedTool>()).add(tool));
      }
    }
    return index;
  }

  #describe(listed: ListedTool | undefined): CallableTool | undefined {
    if (!listed) return undefined;

    const offered = this.#toolbox?.lower(listed) ?? listed.tool;
    const declaration = offered.type === "function" ? offered : undefined;
    // A custom tool's input is free text, and a function without parameters may be given any.
    const hasSchema = listed.type !== "custom" && (declaration?.parameters || declaration?.strict);
    return {
      name: declaration?.name ?? listed.name ?? listed.type,
      namespace: this.#toolbox ? undefined : listed.namespace,
      declaration,
      schema: hasSchema ? argumentsSchema(declaration) : undefined,
      problemWith: declaration && loweredCheck(listed.type),
    };
  }
}

/** Removes what a parser has left of the syntax in `functions.look:0` or `look<|channel|>final`. */
function bareName(name: string): string {
  const [beforeMarker = ""] = name.split(/<[|｜]/, 1);
  return beforeMarker.trim().replace(/^(to=)?functions[./]|:\d{1,4}$|\(\)$/g, "");
}

function plainName(name: string): string {
  return name.toLowerCase().replace(/[\s_.:/"'`-]+/g, "");
}

function loweredCheck(type: string): CallableTool["problemWith"] {
  if (type === "custom") {
    return (text) => (customInputIn(text) ? undefined : "hold no single 'input' text");
  }
  const restore = BUILT_IN_TOOLS.get(type)?.restore;
  if (!restore) return undefined;

  return (text) => {
    const [issue] = restore.safeParse(parseJsonObject(text)).error?.issues ?? [];
    return issue && `do not fit its parameters at '#/${issue.path.join("/")}': ${issue.message}`;
  };
}
