import type { JsonObject } from "../../base/json.ts";
import type { FunctionTool } from "../../protocol/tools.ts";
import type { ModelCall } from "../../turn/backend.ts";
import type { Piece } from "../encoding/vocabulary.ts";

/** What a reply may look like. Each transport says it in its engine's grammar language. */
export interface Constraint {
  /** The reasoning, which stays free. */
  thought?: Span & { isOptional: boolean };
  /** One of these follows. */
  choices: Span[];
  /** With this between them, further choices may follow the first. */
  separator?: Piece[];
}

export interface Span {
  begin: Piece[];
  /** JSON of this schema. Without one: any text, up to the first piece of `end`. */
  schema?: JsonObject;
  end: Piece[];
}

/** What a request asks of the reply, whatever the format. */
export interface Demand {
  /** The functions that may be called. */
  tools: FunctionTool[];
  /** The schema of the answer, or "text" for a free one. Undefined when a call is owed. */
  answer: JsonObject | "text" | undefined;
  allowsSeveralCalls: boolean;
}

export function functionsOf({ tools }: ModelCall): FunctionTool[] {
  return tools.filter((tool) => tool.type === "function");
}

/** Undefined when the model may answer as it likes. */
export function demandOf(call: ModelCall): Demand | undefined {
  const { mode, only } = call.policy;
  const format = call.request.text?.format;
  const allowed = only && new Set(only.map(({ name }) => name));

  let answer: Demand["answer"] = "text";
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
