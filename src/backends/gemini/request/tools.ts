import { isJsonObject } from "../../../base/json.ts";
import { describeFunction } from "../../../formats/messages/describe-function.ts";
import type { FunctionTool, Tool } from "../../../protocol/tools.ts";
import type { ModelCall } from "../../../turn/backend.ts";
import { plainToolType } from "../../../turn/tools/list-tools.ts";
import type { AcceptedNames } from "../../accepted-names.ts";
import { allowsHostedTool, type Profile } from "../../profile.ts";
import type { GeminiRenderOptions } from "./render-options.ts";

/**
 * Whether Google Search can serve a hosted tool. It cannot keep to some domains, nor stay off the
 * live web, so a tool that demands either is not served.
 */
export function isGoogleSearch(tool: Tool, profile: Profile): boolean {
  const filters = Object.values(isJsonObject(tool.filters) ? tool.filters : {});
  return (
    allowsHostedTool(tool, profile) &&
    plainToolType(tool.type) === "web_search" &&
    tool.external_web_access !== false &&
    !filters.some((domains) => Array.isArray(domains) && domains.length > 0)
  );
}

/** Renders `tools` and `toolConfig`. */
export function renderTools(call: ModelCall, { names, isVertex }: GeminiRenderOptions) {
  const functions = call.tools.filter((tool) => tool.type === "function");
  const search = searches(call) ? [{ googleSearch: {} }] : [];
  if (functions.length === 0) return { tools: search.length > 0 ? search : undefined };

  const functionDeclarations = functions.map((tool) => declare(tool, names));
  const tools = [{ functionDeclarations }, ...search];

  // The Gemini API takes a search beside functions only with this flag, which Vertex lacks.
  const showsSearches = search.length > 0 && !isVertex;
  const allowed = allowedFunctions(call, functions);
  const isForced = call.toolChoice !== "auto" && allowed?.length !== 0;
  const isValidated = showsSearches || allowed || functions.some(({ strict }) => strict);
  if (!isForced && !isValidated) return { tools };

  const functionCallingConfig = {
    mode: isForced ? "ANY" : "VALIDATED",
    allowedFunctionNames: allowed?.length
      ? allowed.map((name) => names.toUpstream(name))
      : undefined,
  };
  const includeServerSideToolInvocations = showsSearches || undefined;
  return { tools, toolConfig: { functionCallingConfig, includeServerSideToolInvocations } };
}

/** The pipeline cannot hold back a search, so one that `tool_choice` forbids is not offered. */
function searches({ tools, policy, adjustments }: ModelCall): boolean {
  const isHosted = ({ type }: { type: string }) => type !== "function";
  const isAllowed = policy.only?.some(isHosted) ?? true;
  return tools.some(isHosted) && isAllowed && adjustments?.fields?.googleSearch !== "omit";
}

/** Returns the names of the functions that may be called, or undefined if all may. */
function allowedFunctions({ policy }: ModelCall, functions: FunctionTool[]): string[] | undefined {
  const allowed = policy.only?.flatMap(({ name }) => name ?? []);
  return allowed && allowed.length < functions.length ? allowed : undefined;
}

function declare(tool: FunctionTool, names: AcceptedNames) {
  const { name, description, parameters } = describeFunction(tool);
  // Gemini demands a schema that says that it describes an object.
  const parametersJsonSchema = { ...parameters, type: "object" };
  return { name: names.toUpstream(name), description, parametersJsonSchema };
}
