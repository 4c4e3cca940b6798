import type { FunctionTool } from "../../protocol/tools.ts";

/**
 * Returns a function's definition in a form that every engine accepts. Engines other than OpenAI's
 * refuse a null description, and a null or `{}` for a schema.
 */
export function describeFunction({ name, description, parameters }: FunctionTool) {
  const hasSchema = parameters !== null && Object.keys(parameters).length > 0;
  return {
    name,
    description: description ?? undefined,
    parameters: hasSchema ? parameters : { type: "object", properties: {} },
  };
}
