import type { JsonObject } from "../../base/json.ts";
import type { FunctionTool } from "../../protocol/tools.ts";
import type { ModelCall } from "../../turn/backend.ts";
import type { Piece } from "../encoding/vocabulary.ts";

/** The shape that a reply must have. Each engine's adapter translates it into a grammar. */
export interface Constraint {
  /** The reasoning at the start of the reply, whose text is not constrained. */
  reasoning?: Span & { isOptional: boolean };
  /** The reply goes on with exactly one of these. */
  choices: Span[];
  /** If set, further choices may follow the first, with this between them. */
  separator?: Piece[];
}

/** A stretch of a reply with a fixed beginning and end, and a body between them. */
export interface Span {
  begin: Piece[];
  /** The JSON Schema of the body. Without one, the body is any text up to `end[0]`. */
  schema?: JsonObject;
  end: Piece[];
}

/** What a request's `tool_choice` and `text.format` require of the reply, in any format. */
export interface Requirements {
  /** The functions that may be called. */
  tools: FunctionTool[];
  /** The answer's JSON Schema, "text" for free text, or undefined if a call is required. */
  answer: JsonObject | "text" | undefined;
  allowsSeveralCalls: boolean;
}

export function functionsOf({ tools }: ModelCall): FunctionTool[] {
  return tools.filter((tool) => tool.type === "function");
}

/** Returns undefined if the request leaves the reply unconstrained. */
export function requirementsOf(call: ModelCall): Requirements | undefined {
  const { mode, only } = call.policy;
  const format = call.request.text?.format;
  const allowed = only && new Set(only.map(({ name }) => name));

  let answer: Requirements["answer"] = "text";
  if (format?.type === "json_object") answer = { type: "object" };
  if (format?.type === "json_schema") answer = format.schema;
  if (mode === "required") answer = undefined;
  if (mode === "auto" && !only && answer === "text") return undefined;

  return {
    tools: functionsOf(call).filter(({ name }) => allowed?.has(name) ?? true),
    answer,
    allowsSeveralCalls: call.request.parallel_tool_calls !== false,
  };
}
