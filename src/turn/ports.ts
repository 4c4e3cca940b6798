import type { ApiError } from "../protocol/errors.ts";
import type { ResponseEvent, StreamEvent } from "../protocol/events.ts";
import type { Limits } from "../protocol/limits.ts";
import type { ResponseObject, Usage } from "../protocol/response.ts";
import type { ReplyEnd, StoredHistory } from "./backend.ts";
import type { Failover } from "./failover.ts";
import type { FileSearch } from "./file-search.ts";
import type { StreamTimings } from "./heartbeat.ts";
import type { Entry, NativeState } from "./history/entry.ts";
import type { HistoryPort } from "./history/load.ts";
import type { UnansweredCalls } from "./history/pair-calls.ts";
import type { Seal } from "./history/seal.ts";
import type { MemoryAccount } from "./memory.ts";
import type { Observe, TurnObserver } from "./observer.ts";
import type { CountRepair } from "./repairs.ts";
import type { FinishedTurn, TenantStore } from "./store.ts";
import type { HostedTool } from "./tools/hosted-tool.ts";

/** What a turn needs from the server. */
export interface TurnDependencies {
  tenant: string;
  store: TenantStore;
  seal: Seal;
  /** While the process is short of CPU, returns a promise that settles when the turn may read on. */
  pace(): Promise<void> | undefined;
  limits: Limits;
  memory: MemoryAccount;
  unansweredCalls: UnansweredCalls;
  hostedTools: HostedTool[];
  /** The most hosted calls that one response may make, whatever its request allows. */
  maxHostedCalls: number;
  /** Whether a hosted tool that nothing serves is left out of the turn, or refused with a 400. */
  unservedTools: "omit" | "reject";
  fileSearch: FileSearch;
  failover: Failover;
  observe: Observe;
}

/** The ways in which a transport, such as SSE, a WebSocket or a background run, shapes a turn. */
export interface TurnPorts {
  history?: HistoryPort;
  /** By default, a finished turn is written to the store and nothing else. */
  commit?: CommitPort;
  /** Absent when the client wants only the finished response. */
  sink?: EventSink;
  stop: StopPort;
  observer: TurnObserver;
  /** The turn only takes in its input. No model is called, so the input may be empty. */
  isWarmUp?: boolean;
  /** Called for each upstream that is tried, with the hosted tools that nothing serves there. */
  toolsOmitted?(types: string | undefined): void;
}

export interface CommitPort {
  /** Called once nothing can refuse the request. The response begins as soon as this settles. */
  begin?(turn: Omit<FinishedTurn, "output">): Promise<void>;
  /**
   * Stores a turn that has ended. `store` holds the conversation's lease, if there is one.
   * `closing` has the events that will be sent afterwards.
   */
  commit(turn: FinishedTurn, store: TenantStore, closing: ResponseEvent[]): Promise<void>;
}

export interface EventSink {
  timings: StreamTimings;
  /** `native` is the upstream's own data about the item that the event belongs to. */
  send(event: StreamEvent, native?: NativeState): void;
  /** While the client is behind, returns a promise that settles once it has caught up. */
  backlog(): Promise<void> | undefined;
}

export interface StopPort {
  /** Aborts when the client leaves. With an `ApiError` as its reason, it fails the turn instead. */
  signal: AbortSignal;
  /** Whether the client wants the reply to end before its next item. */
  isSteered?(): boolean;
}

/** What the parts of a run share. The ports are optional, because counting tokens has none. */
export interface TurnContext
  extends TurnDependencies,
    Partial<Pick<TurnPorts, "history" | "observer" | "isWarmUp">> {
  repaired: CountRepair;
  /** Set once the history has been loaded. */
  storedHistory?: StoredHistory;
}

export interface TurnResult {
  response: ResponseObject;
  /** The whole history with the output, which is what a following turn builds on. */
  entries(): Entry[];
  /** The output with each item's native state. */
  output: Entry[];
  /** How the model's last reply ended. Absent if the response failed or was cancelled. */
  ending?: ReplyEnd;
  /** The usage of each call of the model, in order. The response has their sum. */
  usages: Usage[];
  /** Why the response failed. */
  error?: ApiError;
  /** A hosted tool may have changed something, so the request must not be sent again. */
  hasSideEffects: boolean;
  /** Why a failed or cancelled response could not be stored. */
  storageError?: unknown;
}
