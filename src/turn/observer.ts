import type { ApiError } from "../protocol/errors.ts";
import type { StreamEvent } from "../protocol/events.ts";
import type { CreateRequest } from "../protocol/request.ts";
import type { Usage } from "../protocol/response.ts";
import type { IngestionError } from "../protocol/vector-stores.ts";
import type { MemoryAccount } from "./memory.ts";
import type { TurnResult } from "./ports.ts";
import type { Repair } from "./repairs.ts";

/**
 * The one way in which telemetry hears what happens. The log of turns, the metrics, the console's
 * plots and the traces are each an observer, and `telemetry/observers.ts` lists them.
 */
export interface Observer {
  observe?: Observe;
  /** Called when a turn has been admitted. It may return an observer of that turn's events. */
  turnStarted?(turn: TurnInfo): TurnObserver | undefined;
}

export type Observe = (event: ServerEvent) => void;

/** The events that are counted for the whole server, with no reference to a turn. */
export type ServerEvent =
  // `route` is the route's pattern, and is undefined for a request that matched none.
  | { type: "request_answered"; method: string; route: string | undefined; status: number }
  | { type: "request_limited"; reason: "rate" | "queue_full" | "queue_wait" }
  // The server as a whole had no room for a request.
  | { type: "request_shed"; reason: "memory" | "cpu" | "mcp" }
  | { type: "request_queued" | "request_dequeued" }
  | ({ type: "request_relayed" } & RelayedRequest)
  | { type: "model_request_ended"; workerId: string }
  | { type: "attempt_failed"; upstream: string; worker: string; kind: string }
  | { type: "worker_changed"; worker: WorkerStatus }
  | { type: "upstream_connected" | "stream_mismatched"; upstream: string }
  | { type: "upstream_unready"; upstream: string; reason: string }
  | { type: "tool_streaming_changed"; upstream: string; isStreaming: boolean }
  // The upstream counted too few tokens to have read a prompt of so many characters.
  | { type: "prompt_looks_cut"; upstream: string; characters: number; tokens: number }
  | { type: "repaired"; upstream: string; repair: Repair }
  | { type: "transaction_ended"; kind: "read" | "write" | "erase"; seconds: number }
  | { type: "socket_opened" | "socket_closed" }
  | { type: "steer_answered"; outcome: "accepted" | "pending" | "failed" }
  | { type: "file_uploaded"; bytes: number }
  | { type: "file_indexed"; outcome: "completed" | IngestionError["code"] }
  | { type: "files_searched"; usedVectors: boolean; seconds: number }
  | { type: "embedding_failed" }
  // A background run was failed because the process that ran it had died.
  | { type: "run_reaped" };

/** A request that was passed to a worker as it was, and whose reply has ended. */
export interface RelayedRequest
  extends Pick<TurnInfo, "requestId" | "tenant">,
    Pick<TurnStats, "upstream" | "worker" | "totalMs"> {
  model: string;
  path: string;
  /** Absent if the reply had no counts. */
  usage: Usage | undefined;
}

export interface TurnInfo {
  request: CreateRequest;
  requestId: string;
  tenant: string;
  /** The client's own key for a provider, which must never be recorded. */
  providerKey?: string;
  /** An observer that keeps a turn's content counts it here. */
  memory: MemoryAccount;
}

export interface TurnObserver {
  observe(event: TurnEvent): void;
  /** The events that hold content come for every token, so they are made only if this is set. */
  wantsContent?: boolean;
}

export type TurnEvent =
  | { type: "attempt_started"; upstream: string; worker: WorkerName }
  | { type: "attempt_ended"; error?: unknown }
  | { type: "tool_call_started" | "tool_call_ended"; name: string }
  // A turn reports only its first repair of each kind.
  | { type: "repaired"; repair: Repair }
  // The turn failed before its response began, so the client got an HTTP error.
  | { type: "turn_refused"; error: ApiError; stats: TurnStats }
  | { type: "turn_ended"; result: TurnResult; stats: TurnStats }
  | ContentEvent;

type ContentEvent =
  | { type: "upstream_request"; protocol: string; path: string; body: string | Buffer }
  | { type: "upstream_status"; status: number }
  | { type: "upstream_data"; chunk: Buffer }
  | { type: "event_sent"; event: StreamEvent };

export interface TurnStats {
  /** The upstream and the worker of the latest attempt. */
  upstream: string;
  worker: WorkerName | undefined;
  /** Both are counted from the request's arrival. */
  firstOutputMs: number | undefined;
  totalMs: number;
  repairs: Repair[];
  /** The types of the hosted tools that nothing served, joined by commas. */
  omittedTools: string | undefined;
}

export interface WorkerName {
  /** The same on every replica. It is stored with the output, so that the next turn can follow. */
  id: string;
  /** The worker's URL without its query, which may hold a key. */
  label: string;
}

/**
 * - `up`: the worker takes requests.
 * - `failing`: it has just failed a health check or a connection, or its circuit breaker is open. It
 *   takes a request only as the breaker's trial, or when no other worker could.
 * - `down`: it has failed several health checks in a row, and takes no requests.
 */
export const WORKER_STATES = ["up", "failing", "down"] as const;

export interface WorkerStatus extends WorkerName {
  upstream: string;
  state: (typeof WORKER_STATES)[number];
  lastError: string;
  /** The requests that this replica has running on the worker. */
  load: number;
}

/** Joins several observers into one. */
export function combineObservers(observers: Observer[]) {
  return {
    observe(event: ServerEvent): void {
      for (const observer of observers) observer.observe?.(event);
    },
    turnStarted(turn: TurnInfo): TurnObserver {
      const started = observers
        .map((observer) => observer.turnStarted?.(turn))
        .filter((each) => each !== undefined);
      return {
        wantsContent: started.some(({ wantsContent }) => wantsContent),
        observe(event) {
          for (const observer of started) observer.observe(event);
        },
      };
    },
  };
}
