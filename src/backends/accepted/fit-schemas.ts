import { isDeepStrictEqual } from "node:util";
import type { JsonObject } from "../../base/json.ts";
import { loosenSchema } from "../../protocol/json-schema/loosen.ts";
import { SchemaResolver } from "../../protocol/json-schema/resolve.ts";
import type { TextFormat } from "../../protocol/request.ts";
import type { FunctionTool, Tool } from "../../protocol/tools.ts";
import type { Accepted } from "../../turn/adjustments.ts";
import type { ModelCall } from "../../turn/backend.ts";
import { withFormat } from "./fit-options.ts";

type SchemaLevel = Accepted["schemas"];

/**
 * Loosens the call's schemas to the level that the engine reads. Anything that needs no change
 * keeps its identity, which is how callers tell what was loosened.
 */
export function fitSchemas(call: ModelCall, level: SchemaLevel): ModelCall {
  if (level === "any") return call;
  const { request } = call;
  const tools = call.tools.map((tool) => fitTool(tool, level));
  const given = request.text?.format;
  const format = given && fitFormat(given, level);

  if (format === given && tools.every((tool, at) => tool === call.tools[at])) return call;
  return { ...call, tools, request: format === given ? request : withFormat(request, format) };
}

function fitTool(tool: Tool, level: Exclude<SchemaLevel, "any">): Tool {
  if (tool.type === "function") return fitFunction(tool, level);
  if (tool.type !== "namespace") return tool;

  const tools = tool.tools.map((each) =>
    each.type === "function" ? fitFunction(each, level) : each,
  );
  return tools.every((each, at) => each === tool.tools[at]) ? tool : { ...tool, tools };
}

function fitFunction(tool: FunctionTool, level: Exclude<SchemaLevel, "any">): FunctionTool {
  if (!tool.parameters) return tool;
  const typed = withTypedRoot(tool.parameters);
  const parameters = level === "typed" ? typed : withTypedRoot(loosenSchema(typed, level));
  // Dropping `strict` helps, because vLLM compiles and OpenAI checks only strict tools' schemas.
  const strict = level === "plain" && tool.strict ? false : tool.strict;

  const isSame = strict === tool.strict && isDeepStrictEqual(parameters, tool.parameters);
  return isSame ? tool : { ...tool, parameters, strict };
}

function fitFormat(format: TextFormat, level: Exclude<SchemaLevel, "any">): TextFormat {
  if (format.type !== "json_schema" || level === "typed") return format;
  const loose = loosenSchema(format.schema, level, true);
  // llama.cpp takes an empty schema for no format at all.
  const schema = Object.keys(loose).length > 0 ? loose : { type: "object" };
  const strict = level === "plain" && format.strict ? false : format.strict;

  const isSame = strict === format.strict && isDeepStrictEqual(schema, format.schema);
  return isSame ? format : { ...format, schema, strict };
}

/**
 * Gives a tool's schema `type: "object"` and `properties`, which LM Studio requires. Arguments are
 * always an object, so this loses nothing.
 */
function withTypedRoot(schema: JsonObject): JsonObject {
  if (schema.type === "object" && schema.properties) return schema;
  if (Object.keys(schema).length === 0) return { type: "object", properties: {} };

  const flat = new SchemaResolver(schema).flatten(schema);
  // In a grammar, an empty list of properties would otherwise allow only `{}`.
  const open = flat.properties ? {} : { properties: {}, additionalProperties: true };
  return { ...open, ...flat, type: "object" };
}
