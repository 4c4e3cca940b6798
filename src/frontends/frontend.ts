import type { IncomingHttpHeaders } from "node:http";
import type { FastifyInstance, FastifyRequest } from "fastify";
import type { Logger } from "pino";
import type { ApiError } from "../protocol/errors.ts";
import type { StreamEvent } from "../protocol/events.ts";
import type { Limits } from "../protocol/limits.ts";
import type { CreateRequest } from "../protocol/request.ts";
import type { Usage } from "../protocol/response.ts";
import type { SearchRequest, SearchResult } from "../protocol/vector-stores.ts";
import type { Retrieval } from "../retrieval/retrieval.ts";
import type { WorkerAttempt } from "../routing/failover.ts";
import type { ModelTable } from "../routing/model-table.ts";
import type { FailoverTask } from "../turn/failover.ts";
import type { StreamTimings } from "../turn/heartbeat.ts";
import type { NativeState } from "../turn/history/entry.ts";
import type { Observe } from "../turn/observer.ts";
import type { StopPort, TurnPorts, TurnResult } from "../turn/ports.ts";
import type { Store } from "../turn/store.ts";
import type { HostedTool } from "../turn/tools/hosted-tool.ts";
import type { Identity, RequestContext } from "./http/request-context.ts";

/**
 * One API that clients speak. It reads their keys and requests, and encodes what the run gives
 * back. Each is a folder in `src/frontends/`, and a line in `frontends/registry.ts`.
 */
export interface Frontend extends Conventions {
  /** Adds its routes under `/v1`. A route that runs a turn calls `answerTurn` with its encoder. */
  addRoutes(api: FastifyInstance): void;
  /** Starts any work that the front end does between requests, such as background runs. */
  start?(): void;
  stop?(): Promise<void>;
}

/** How an API carries a key and an error. */
export interface Conventions {
  /** The key that a request carries, if any. The server checks it before any route runs. */
  readKey(headers: IncomingHttpHeaders): string | undefined;
  /** The response for any error on one of the API's routes. */
  encodeError(error: ApiError, request: FastifyRequest): ErrorResponse;
}

export interface ErrorResponse {
  status: number;
  headers?: Record<string, string>;
  body: object;
}

/** Writes one turn in a front end's own format. */
export interface TurnEncoder {
  /**
   * The SSE frames for an event of the run, which may be none. Until the first frame, a failure is
   * still answered with an error status.
   */
  encodeEvent(event: StreamEvent, native?: NativeState): string;
  /** The frames that end a stream, once the run has ended in whatever way. */
  encodeEnd(result: TurnResult): string;
  /** The body for a client that does not stream, as an object or as the text of its JSON. */
  encodeResult(result: TurnResult): object | string;
}

/** What the server gives every front end. */
export interface FrontendDependencies {
  gateway: Gateway;
  store: Store;
  retrieval: Retrieval;
  limits: Limits;
  timings: StreamTimings;
  hostedTools: HostedTool[];
  log: Logger;
  observe: Observe;
  /** The models that are served now. A reload replaces them. */
  models(): ModelTable;
  /** Checks a request's key and site against the settings as they are now, or throws. */
  identify(key: string | undefined, headers: IncomingHttpHeaders): Identity;
}

/**
 * How a front end reaches the models. Each method waits until the tenant's limits allow the
 * request, and throws if it is refused.
 */
export interface Gateway {
  /** False when no response is stored, whatever its request says. */
  storesResponses: boolean;
  runTurn(
    request: CreateRequest,
    context: RequestContext,
    transport?: Transport,
  ): Promise<TurnResult>;
  countTokens(
    request: CreateRequest,
    context: RequestContext,
  ): Promise<{ count: number; isExact: boolean }>;
  /** Runs a request that is not a turn, but is passed to a model's workers. It counts its usage. */
  relay(
    request: { model: string; path: string },
    context: RequestContext,
    task: FailoverTask<Usage | undefined, WorkerAttempt>,
  ): Promise<void>;
  /** Searches vector stores for a request of its own. A turn has its `fileSearch` instead. */
  searchFiles(request: SearchRequest, context: RequestContext): Promise<SearchResult[]>;
  /** While the process is short of CPU, returns a promise that settles when a relay may read on. */
  pace(context: RequestContext): Promise<void> | undefined;
}

/** The ports of a turn that a front end may fill. */
export type Transport = Omit<TurnPorts, "stop" | "observer"> & Pick<StopPort, "isSteered">;
