import type { CreateRequest } from "../../protocol/request.ts";
import { isHosted, type ToolChoice, type ToolReference } from "../../protocol/tools.ts";
import type { Entry, History } from "../history/entry.ts";
import { asFunctionCalls } from "../history/hosted-calls.ts";
import { FunctionNames } from "./function-names.ts";
import type {
  HostedCallTarget,
  HostedFunction,
  HostedSession,
  HostedTool,
  HostedTurn,
  OpenItem,
  PastCalls,
} from "./hosted-tool.ts";
import { badChoice, plainToolType, TOP_LEVEL, toolsKnownTo } from "./list-tools.ts";
import { settleAll } from "./settle-all.ts";

/** The sessions of all hosted tools in one turn, as the run sees them together. */
export class HostedTools {
  readonly #tools: HostedTool[];
  readonly #itemTypes: ReadonlySet<string>;
  readonly #turn: HostedTurn;
  /** A turn with only functions, and with no hosted item in its history, begins no session. */
  readonly #sessions: HostedSession[] = [];
  #upstreamRequest: CreateRequest;
  #history: History = { stored: [], input: [] };
  #functionNames: FunctionNames | undefined;
  #hasCallsToResume = false;

  /** `readHistory` has to be called before anything else is asked of the object. */
  constructor(tools: HostedTool[], turn: HostedTurn) {
    this.#tools = tools;
    this.#itemTypes = itemTypesOf(tools);
    this.#turn = turn;
    this.#upstreamRequest = turn.request;
  }

  /** Whether the request declares a tool that Callsign runs. */
  get isActive(): boolean {
    return this.#upstreamRequest !== this.#turn.request;
  }

  /** The request without those tools, whose credentials no upstream may see. */
  get upstreamRequest(): CreateRequest {
    return this.#upstreamRequest;
  }

  /** Whether the history holds calls that must run before the model is called, as approved ones do. */
  get hasCallsToResume(): boolean {
    return this.#hasCallsToResume;
  }

  /** Checks the request's tools and the history's hosted items. Returns the history as the model is to see it. */
  async readHistory(history: History): Promise<History> {
    this.#history = history;
    const hasItems = this.#hasItemsIn(history);
    if (hasItems || this.#turn.request.tools?.some(isHosted)) await this.#begin();
    if (!hasItems) return history;
    for (const session of this.#sessions) {
      if (await session.checkHistory?.(history)) this.#hasCallsToResume = true;
    }
    return this.replay(history);
  }

  /** Rewrites hosted items as function calls with their outputs. */
  async replay(history: History): Promise<History> {
    if (!this.#hasItemsIn(history)) return history;
    const calls: PastCalls = new Map();
    for (const session of this.#sessions) {
      for (const [entry, call] of await session.replay(history, this.#names))
        calls.set(entry, call);
    }
    return asFunctionCalls(history, calls);
  }

  async prepare(openItem: OpenItem, signal: AbortSignal): Promise<void> {
    await settleAll(this.#sessions.map(async (each) => each.prepare?.(openItem, signal)));
  }

  async resumeCalls(target: HostedCallTarget, signal: AbortSignal): Promise<void> {
    for (const session of this.#sessions) await session.resumeCalls?.(target, signal);
  }

  functions(): HostedFunction[] {
    return this.isActive ? this.#sessions.flatMap((each) => each.functions(this.#names)) : [];
  }

  /** The upstream's request with these functions added. A call is required only until one is made. */
  offer(functions: HostedFunction[], hasCalled: boolean): CreateRequest {
    const request = this.upstreamRequest;
    if (!this.isActive) return request;
    const tools = [...(request.tools ?? []), ...functions.map(({ declaration }) => declaration)];
    return { ...request, tools, tool_choice: this.#lowerChoice(functions, hasCalled) };
  }

  close(): void {
    for (const session of this.#sessions) session.close();
  }

  /** Begins each tool's session, and takes the tools that those serve out of the upstream's request. */
  async #begin(): Promise<void> {
    for (const tool of this.#tools) this.#sessions.push(await tool.begin(this.#turn));

    const { request } = this.#turn;
    const declared = request.tools ?? [];
    const tools = declared.filter(
      (tool) => tool.type === "function" || !this.#sessions.some((each) => each.serves(tool)),
    );
    if (tools.length === declared.length) return;
    const tool_choice = this.#forcesOtherTool(request.tool_choice)
      ? request.tool_choice
      : undefined;
    this.#upstreamRequest = { ...request, tools, tool_choice };
  }

  /** Most turns have no hosted tool, so the client's own names are read only when they are needed. */
  get #names(): FunctionNames {
    this.#functionNames ??= new FunctionNames(
      toolsKnownTo(this.#turn.request.tools ?? [], this.#history)
        .filter(({ namespace = TOP_LEVEL }) => namespace === TOP_LEVEL)
        .map(({ name }) => name),
    );
    return this.#functionNames;
  }

  #hasItemsIn({ stored, input }: History): boolean {
    const isOwn = ({ item }: Entry) => this.#itemTypes.has(item.type);
    return stored.some(isOwn) || input.some(isOwn);
  }

  #sessionFor(reference: ToolReference): HostedSession | undefined {
    return this.#sessions.find((each) => each.isReferencedBy(reference));
  }

  #forcesOtherTool(choice: ToolChoice | undefined): boolean {
    return (
      typeof choice === "object" && choice.type !== "allowed_tools" && !this.#sessionFor(choice)
    );
  }

  #lowerChoice(functions: HostedFunction[], hasCalled: boolean): ToolChoice {
    const choice = this.#turn.request.tool_choice ?? "auto";
    const relax = <Mode>(mode: Mode) => (hasCalled && mode === "required" ? "auto" : mode);
    if (typeof choice === "string") return relax(choice);

    const declared = this.#turn.request.tools ?? [];
    const serving = this.#sessions.filter((each) => declared.some((tool) => each.serves(tool)));
    const unclaimed = byReference(functions);
    const lower = (reference: ToolReference): ToolReference[] => {
      // A tool of that kind which no session serves is left to the upstream.
      if (!serving.some((each) => each.isReferencedBy(reference))) return [reference];
      // An entry that is repeated adds nothing, so the result cannot outgrow the functions.
      const key = referenceKey(reference);
      const meant = unclaimed.get(key) ?? [];
      unclaimed.delete(key);
      return meant;
    };

    if (choice.type === "allowed_tools") {
      return { ...choice, mode: relax(choice.mode), tools: choice.tools.flatMap(lower) };
    }
    const session = this.#sessionFor(choice);
    if (!session) return choice;
    if (hasCalled) return "auto";

    const tools = lower(choice);
    const [first] = tools;
    if (!first) {
      throw badChoice(
        `names a tool that ${session.ownerOf?.(choice) ?? "this server"} does not offer`,
      );
    }
    return tools.length === 1 ? first : { type: "allowed_tools", mode: "required", tools };
  }
}

/** Every item of every history is tested against these, so they are joined only once. */
const ITEM_TYPES = new WeakMap<HostedTool[], ReadonlySet<string>>();

function itemTypesOf(tools: HostedTool[]): ReadonlySet<string> {
  const types = ITEM_TYPES.get(tools) ?? new Set(tools.flatMap(({ itemTypes }) => [...itemTypes]));
  ITEM_TYPES.set(tools, types);
  return types;
}

/** Maps each entry of `tool_choice` that means any of the functions to the entries that name those. */
function byReference(functions: HostedFunction[]): Map<string, ToolReference[]> {
  const index = new Map<string, ToolReference[]>();
  for (const { references, declaration } of functions) {
    for (const key of references.map(referenceKey)) {
      const meant = index.get(key) ?? [];
      meant.push({ type: "function", name: declaration.name });
      index.set(key, meant);
    }
  }
  return index;
}

function referenceKey({ type, server_label, name }: ToolReference): string {
  return JSON.stringify([plainToolType(type), server_label, name]);
}
