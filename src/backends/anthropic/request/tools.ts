import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { describeFunction } from "../../../formats/messages/describe-function.ts";
import { quote } from "../../../protocol/errors.ts";
import { unsupported } from "../../../protocol/request.ts";
import type { FunctionTool, Tool } from "../../../protocol/tools.ts";
import type { MessagesRequestFields } from "../../../protocol/turn-options.ts";
import type { ModelCall } from "../../../turn/backend.ts";
import { enforceableSchema, withObjectRoot } from "./schemas.ts";

const SEARCH = { type: "web_search_20250305", name: "web_search" };

/** Codex turns the live web off with `external_web_access`, which Anthropic's search cannot obey. */
export function isWebSearch(tool: Tool): boolean {
  return tool.type.startsWith("web_search") && tool.external_web_access !== false;
}

/** The tools of a Messages client go as it wrote them, in its order, with those that it deferred. */
export function renderTools(call: ModelCall, given: MessagesRequestFields | undefined) {
  const keyOf = (tool: Tool) => (tool.type === "function" ? tool.name : tool.type);
  const offered = new Set(call.tools.map(keyOf));
  // A schema that the upstream has refused goes in the looser form that the call now has.
  const written = (offered.size === 0 ? [] : (given?.tools ?? [])).filter(
    ({ key, tool }) =>
      key === undefined || (offered.has(key) && !(call.adjustments?.schemas && tool.input_schema)),
  );

  const covered = new Set(written.map(({ key }) => key));
  const others = call.tools.filter((tool) => !covered.has(keyOf(tool)));
  return [...written.map(({ tool }) => tool), ...others.map((tool) => renderTool(tool, call))];
}

function renderTool(tool: Tool, { request }: ModelCall): JsonObject {
  if (tool.type === "function") return renderFunction(tool);
  if (!isWebSearch(tool)) {
    throw unsupported("tools", `Only /v1/messages takes a tool of type ${quote(tool.type)}.`);
  }

  const { allowed_domains, blocked_domains } = isJsonObject(tool.filters) ? tool.filters : {};
  const max_uses = request.max_tool_calls;
  return { ...SEARCH, max_uses, allowed_domains, blocked_domains, user_location: placeOf(tool) };
}

/** Both vendors have these fields, but Anthropic refuses a location that has none of them. */
function placeOf({ user_location: given }: Tool): JsonObject | undefined {
  const { city, region, country, timezone } = isJsonObject(given) ? given : {};
  const place = Object.entries({ city, region, country, timezone }).filter(([, value]) => value);
  return place.length > 0 ? { type: "approximate", ...Object.fromEntries(place) } : undefined;
}

/** A strict tool whose schema Anthropic cannot enforce is still validated by the pipeline. */
function renderFunction(tool: FunctionTool): JsonObject {
  const { name, description, parameters } = describeFunction(tool);
  const input_schema = withObjectRoot(parameters);
  const closed = tool.strict ? enforceableSchema(input_schema) : undefined;
  return { name, description, input_schema: closed ?? input_schema, strict: closed && true };
}

export function renderChoice(call: ModelCall): JsonObject | undefined {
  const choice = choiceOf(call);
  if (call.request.parallel_tool_calls === false && choice.type !== "none") {
    return { ...choice, disable_parallel_tool_use: true };
  }
  return choice.type === "auto" ? undefined : choice;
}

/** Anthropic has no list of allowed tools. All are sent, and the pipeline enforces the list. */
function choiceOf({ toolChoice: choice, policy }: ModelCall) {
  const mode = typeof choice === "string" ? choice : policy.mode;
  if (mode !== "required") return { type: mode };

  const [only, other] = policy.only ?? [];
  const name = only?.type.startsWith("web_search") ? SEARCH.name : only?.name;
  return name && !other ? { type: "tool", name } : { type: "any" };
}
