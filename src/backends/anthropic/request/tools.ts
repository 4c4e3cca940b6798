import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { describeFunction } from "../../../formats/messages/describe-function.ts";
import { quote } from "../../../protocol/errors.ts";
import { unsupported } from "../../../protocol/request.ts";
import type { FunctionTool, Tool } from "../../../protocol/tools.ts";
import type { MessagesRequestFields } from "../../../protocol/turn-options.ts";
import type { ModelCall } from "../../../turn/backend.ts";
import { AcceptedNames } from "../../accepted-names.ts";
import { allowsHostedTool, type Profile } from "../../profile.ts";
import { enforceableSchema, withObjectRoot } from "./schemas.ts";

const SEARCH = { type: "web_search_20250305", name: "web_search" };

/** This tool names a model of its own, so only an upstream that lists it in `hosted_tools` runs it. */
const ADVISOR = "anthropic:advisor";

const isWebSearch = ({ type }: { type: string }) => type.startsWith("web_search");

export function runsTool(tool: Tool, profile: Profile): boolean {
  if (tool.type === ADVISOR && !Array.isArray(profile.hosted_tools)) return false;
  // Codex turns the live web off with `external_web_access`, which Anthropic's search cannot obey.
  const isKnown = isWebSearch(tool)
    ? tool.external_web_access !== false
    : profile.native_blocks && tool.type.startsWith("anthropic:");
  return isKnown && allowsHostedTool(tool, profile);
}

/** Anthropic refuses a dot in a name, and its search takes the name `web_search`. */
export function namesOf({ tools }: ModelCall): AcceptedNames {
  const taken = tools.some(isWebSearch) ? SEARCH.name : undefined;
  return new AcceptedNames(tools, (name) => /^[\w-]{1,128}$/.test(name) && name !== taken);
}

function keyOf(tool: Tool): string {
  if (tool.type === "function") return `function ${tool.name}`;
  return isWebSearch(tool) ? SEARCH.name : tool.type;
}

/** The tools of a Messages client go as it wrote them, in its order, with those that it deferred. */
export function renderTools(
  call: ModelCall,
  profile: Profile,
  given: MessagesRequestFields | undefined,
) {
  const names = namesOf(call);
  const offered = new Map(call.tools.map((tool) => [keyOf(tool), tool]));

  const kept = (offered.size === 0 ? [] : (given?.tools ?? [])).filter(
    ({ tool, isHidden, written }) => {
      if (!tool) return true;
      if (isHidden) return tool.type === "function" || runsTool(tool, profile);
      // A schema that the upstream has refused goes in the looser form that the call now has.
      const isLoosened = call.adjustments?.schemas && written.input_schema;
      const isRenamed = tool.type === "function" && names.toUpstream(tool.name) !== tool.name;
      return !isLoosened && !isRenamed && offered.delete(keyOf(tool));
    },
  );
  const others = [...offered.values()].map((tool) => renderTool(tool, call, names));
  return [...kept.map(({ written }) => written), ...others];
}

function renderTool(tool: Tool, { request }: ModelCall, names: AcceptedNames): JsonObject {
  if (tool.type === "function") return renderFunction(tool, names.toUpstream(tool.name));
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
function renderFunction(tool: FunctionTool, name: string): JsonObject {
  const { description, parameters } = describeFunction(tool);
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
function choiceOf(call: ModelCall) {
  const { toolChoice: choice, policy } = call;
  const mode = typeof choice === "string" ? choice : policy.mode;
  if (mode !== "required") return { type: mode };

  const [only, other] = policy.only ?? [];
  const name =
    only && isWebSearch(only) ? SEARCH.name : only?.name && namesOf(call).toUpstream(only.name);
  return name && !other ? { type: "tool", name } : { type: "any" };
}
