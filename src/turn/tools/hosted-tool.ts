import type { MediaPart } from "../../protocol/content.ts";
import type { Item } from "../../protocol/items.ts";
import type { Limits } from "../../protocol/limits.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import type { FunctionTool, Tool, ToolReference } from "../../protocol/tools.ts";
import type { CallWriter, ReplyWriter } from "../backend.ts";
import type { Source } from "../citations/sources.ts";
import type { Failover } from "../failover.ts";
import type { FileSearch } from "../file-search.ts";
import type { Entry, History } from "../history/entry.ts";
import type { UnansweredCalls } from "../history/pair-calls.ts";
import type { Seal } from "../history/seal.ts";
import type { MemoryAccount } from "../memory.ts";
import type { Observe } from "../observer.ts";
import type { CountRepair } from "../repairs.ts";
import type { TenantStore } from "../store.ts";
import type { FunctionNames } from "./function-names.ts";

/**
 * A kind of tool that Callsign runs itself. The model sees it as functions, and the client sees
 * the tool's own items. Each is a folder in `src/hosted/`, and a line in `hosted/registry.ts`.
 */
export interface HostedTool {
  /** The types of the items that it makes, or that a client answers those with. */
  itemTypes: ReadonlySet<string>;
  /** The result that such an item states, if it has a field for one. */
  resultIn?(item: Item): string | undefined;
  /** The same for the images of a result. */
  mediaIn?(item: Item): MediaPart[] | undefined;
  /**
   * Called for a turn that declares any tool but a function, or whose history has a hosted item, so
   * perhaps not for this tool. It rejects if its declaration is refused. It may read the store, but
   * contacts no tool's server.
   */
  begin(turn: HostedTurn): Promise<HostedSession>;
}

export interface HostedTurn extends PairingOptions {
  request: CreateRequest;
  store: TenantStore;
  fileSearch: FileSearch;
  /** Its route is the preferred upstream, which may run a tool itself. */
  failover: Pick<Failover, "route">;
  seal: Seal;
  limits: Limits;
  memory: MemoryAccount;
  tenant: string;
  observe: Observe;
}

export interface PairingOptions {
  unansweredCalls: UnansweredCalls;
  repaired: CountRepair;
}

/** A hosted tool's part in one turn. The run calls these methods in the order given here. */
export interface HostedSession {
  /** Whether it runs this declared tool, which no upstream is then sent. */
  serves(tool: Tool): boolean;
  /** Whether an entry of `tool_choice` is about this kind of tool. */
  isReferencedBy(reference: ToolReference): boolean;
  /** Names what such an entry expects to offer its tool, for the error if that does not. */
  ownerOf?(reference: ToolReference): string;
  /** Checks its items in the history. Returns whether they hold calls to resume, as approved ones. */
  checkHistory?(history: History): Promise<boolean>;
  /** Says which entries are its own, and what the model is to be shown of each. */
  replay(history: History, names: FunctionNames): Promise<PastCalls>;
  /** Does what must come before the model is called, such as listing a server's tools. */
  prepare?(openItem: OpenItem, signal: AbortSignal): Promise<void>;
  functions(names: FunctionNames): HostedFunction[];
  /** Opens and enqueues the calls that `checkHistory` has found. */
  resumeCalls?(target: HostedCallTarget, signal: AbortSignal): Promise<void>;
  close(): void;
}

/** Maps each hosted item to the function call that the model is shown, or to undefined for none. */
export type PastCalls = Map<Entry, PastCall | undefined>;

export interface PastCall extends HostedOutput {
  name: string;
  arguments: string;
}

/** What the model is shown of a call. `NativeState` has the same fields, to keep it for later turns. */
export interface HostedOutput {
  result: string;
  media?: MediaPart[];
  sources?: Source[];
}

export interface HostedFunction {
  declaration: FunctionTool;
  /** The entries of `tool_choice` that mean this function, by `type`, `server_label` and `name`. */
  references: ToolReference[];
  /** The writer is closed only if the call is whole. It then enqueues the job that runs the call. */
  openCall(target: HostedCallTarget): CallWriter;
}

export type OpenItem = ReplyWriter["openOther"];

export interface HostedCallTarget {
  openItem: OpenItem;
  enqueue(job: HostedJob): void;
}

/** Runs one call, and closes its item. A failure of the tool is a result, and no rejection. */
export interface HostedJob {
  name: string;
  /** The call may change something, so a request that has made it must not be sent again. */
  hasSideEffects: boolean;
  run(signal: AbortSignal): Promise<void>;
}
