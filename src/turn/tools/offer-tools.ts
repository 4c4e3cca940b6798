import type { ApiError } from "../../protocol/errors.ts";
import { type CreateRequest, unsupported } from "../../protocol/request.ts";
import {
  BINDABLE_TOOLS,
  isHosted,
  type Tool,
  type ToolChoice,
  type ToolMode,
} from "../../protocol/tools.ts";
import type { ToolPolicy } from "../backend.ts";
import type { Route } from "../failover.ts";
import type { Step } from "../history/steps.ts";
import type { TurnDependencies } from "../ports.ts";
import { CallableTools } from "./callable-tools.ts";
import {
  badChoice,
  type ListedTool,
  listTools,
  plainToolType,
  resolveReferences,
} from "./list-tools.ts";
import { Toolbox } from "./toolbox.ts";

/** The tools and the `tool_choice` that an upstream is sent. */
interface Offer {
  tools: Tool[];
  toolChoice: ToolChoice;
}

export interface ToolPlan {
  offer: Offer;
  /**
   * An offer of only the allowed tools, which works even on an engine that ignores `tool_choice`.
   */
  narrowOffer: Offer;
  /** The policy names the tools as the upstream knows them. */
  policy: ToolPolicy;
  /** Present when the upstream knows only functions. */
  toolbox?: Toolbox;
  callable: CallableTools;
  /** The types of the hosted tools that nothing serves. */
  omitted: string[];
}

interface ResolvedChoice {
  mode: ToolMode;
  only?: ListedTool[];
}

/** Checks a request's tools against each other and the upstream, and drops what nothing serves. */
export function offerTools(
  request: CreateRequest,
  steps: Step[],
  route: Route,
  unserved: TurnDependencies["unservedTools"],
): ToolPlan {
  const { runsTool, nativeTools } = route.capabilities;
  const listed = listTools(request.tools ?? [], steps);
  const given = request.tool_choice ?? "auto";
  const choice = resolveChoice(given, listed);

  // A provider's own tool search could not find tools that were lowered.
  const isServed = (tool: Tool) =>
    !isHosted(tool) || (runsTool(tool) && (nativeTools || tool.type !== "tool_search"));
  const served = listed.filter(({ tool }) => isServed(tool));
  const omitted = [...new Set(listed.flatMap(({ tool }) => (isServed(tool) ? [] : tool.type)))];

  // A fallback that cannot search the first upstream's stores would answer without their files.
  const lacksStores = request.tools?.some((tool) => tool.type === "file_search" && !isServed(tool));
  if ((unserved === "reject" || request.needsHostedTools || lacksStores) && omitted.length > 0) {
    throw unservedError(omitted, route);
  }
  if (choice.mode === "required" && !(choice.only ?? listed).some(({ tool }) => isServed(tool))) {
    if (omitted.length === 0) throw badChoice("demands a call, but there is no tool to call");
    throw unsupported(
      "tool_choice",
      `It demands a hosted tool (${omitted.join(", ")}) that upstream '${route.name}' does not run.`,
    );
  }

  const only = choice.only?.filter(({ tool }) => isServed(tool));
  const view = nativeTools
    ? nativeView((request.tools ?? []).filter(isServed), only)
    : loweredView(served, only);

  const { mode } = choice;
  const narrowOffer: Offer =
    mode === "none" ? { tools: [], toolChoice: "auto" } : { tools: view.allowed, toolChoice: mode };

  // The purpose of `allowed_tools` is to keep every tool in the prompt, so that its cache still
  // hits.
  const keepsAll = typeof given === "object" && given.type === "allowed_tools" && mode !== "none";
  let offer = keepsAll ? { tools: view.all, toolChoice: mode } : narrowOffer;
  if (route.capabilities.toolChoice && view.isAsGiven)
    offer = { tools: view.all, toolChoice: given };

  const { toolbox } = view;
  const callable = new CallableTools(served, toolbox);
  return { offer, narrowOffer, omitted, toolbox, callable, policy: { mode, only: view.only } };
}

/** The most characters of the tools' types that an error shows. */
const MAX_TYPES_LENGTH = 500;

function unservedError(types: string[], { name }: Route): ApiError {
  const bindable = BINDABLE_TOOLS.find((each) =>
    types.some((type) => plainToolType(type) === each),
  );
  const advice = bindable
    ? `Callsign runs ${bindable} itself once 'mcp.${bindable}' is set in its configuration.`
    : "Offer a tool that the client runs instead.";
  const listed = types.join(", ").slice(0, MAX_TYPES_LENGTH);
  return unsupported("tools", `Upstream '${name}' does not run ${listed}. ${advice}`);
}

function resolveChoice(choice: ToolChoice, listed: ListedTool[]): ResolvedChoice {
  if (typeof choice === "string") return { mode: choice };
  return choice.type === "allowed_tools"
    ? { mode: choice.mode, only: resolveReferences(choice.tools, listed) }
    : { mode: "required", only: resolveReferences([choice], listed) };
}

/** The tools as an upstream knows them. */
interface UpstreamTools extends Pick<ToolPolicy, "only"> {
  all: Tool[];
  allowed: Tool[];
  /** Whether the client's own `tool_choice` is still valid for these tools. */
  isAsGiven: boolean;
  toolbox?: Toolbox;
}

function nativeView(all: Tool[], only: ListedTool[] | undefined): UpstreamTools {
  const holders = only && new Set(only.map(({ tool, group }) => group ?? tool));
  const allowed = all.filter((tool) => holders?.has(tool) ?? true);
  return { all, allowed, only, isAsGiven: true };
}

function loweredView(served: ListedTool[], only: ListedTool[] | undefined): UpstreamTools {
  const toolbox = new Toolbox(served);
  const canSearch = served.some(({ type }) => type === "tool_search");
  const chosen = only && new Set(only);
  const shown = served.filter((each) => !(each.isDeferred && canSearch) || chosen?.has(each));
  const pairs = shown.map((listed) => ({ listed, lowered: toolbox.lower(listed) }));
  const all = pairs.map(({ lowered }) => lowered);
  if (!chosen) return { all, allowed: all, toolbox, isAsGiven: true };

  const picked = pairs.filter(({ listed }) => chosen.has(listed));
  const allowed = picked.map(({ lowered }) => lowered);
  return {
    all,
    allowed,
    toolbox,
    isAsGiven: picked.every(({ listed, lowered }) => lowered === listed.tool),
    only: allowed.map((tool) => ({
      type: tool.type,
      name: tool.type === "function" ? tool.name : undefined,
    })),
  };
}
