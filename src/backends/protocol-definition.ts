import type * as z from "zod";
import type { JsonObject } from "../base/json.ts";
import type { ApiError } from "../protocol/errors.ts";
import type { Limits } from "../protocol/limits.ts";
import type { Backend } from "../turn/backend.ts";
import type { Observe } from "../turn/observer.ts";
import type { ReportedError } from "./failures/reported-error.ts";
import type { WorkerClient } from "./http/worker-client.ts";
import type { Quirks } from "./profile.ts";
import type { Upstream } from "./upstream.ts";

/**
 * All that the rest of Callsign knows about one protocol. Only `connect` is required:
 *
 * ```ts
 * export const toy: ProtocolDefinition = {
 *   connect: async (upstream) => (url) => ({ backend: toyBackend(upstream, url) }),
 * };
 * ```
 *
 * Every definition is loaded with the configuration, so a backend that is large, or that needs a
 * large library, should be loaded by an `import()` inside `connect`.
 */
export interface ProtocolDefinition {
  /**
   * Prepares what an upstream's workers share. A rejection stops the start or the reload, so this
   * must not wait for an engine, which may not be up yet.
   */
  connect(upstream: Upstream, limits: Limits, observe: Observe): Promise<ConnectWorker>;
  /**
   * Where the routes lie: under `/v1` (the default), beside it as SGLang's `/generate` does, or in
   * a gRPC service, whose URL has no path.
   */
  routes?: "under_v1" | "beside_v1" | "grpc";
  /** Whether Callsign renders the prompt, so that the engine never sees options such as effort. */
  rendersPrompt?: boolean;
  /** Whether the protocol has files of any type, so that one which Callsign cannot read is sent on. */
  acceptsFiles?: boolean;
  /** The limit on output tokens for a request that has none, if the protocol demands one. */
  defaultOutputLimit?: number;
  /** The protocol's default quirks. A named profile and the configuration override them. */
  profile?: Quirks;
  /**
   * The schemas of the protocol's own configuration keys, which must all be optional. Their values
   * arrive in `Upstream.settings`. An upstream of another protocol may not set them.
   */
  settings?: Record<string, z.ZodOptional>;
  /** Returns the first of the protocol's own settings that conflicts with the others, and why. */
  checkSettings?(settings: JsonObject): [key: string, reason: string] | undefined;
  /** Reads what only this protocol's error bodies say, such as a status or how long to wait. */
  readError?(body: unknown): Partial<ReportedError> | undefined;
  /**
   * Recognises the errors that are particular to this protocol, by the upstream's own report.
   * Returning undefined keeps `general`, which is what the shared rules made of the report.
   * `httpStatus` is 200 for an error inside a stream.
   */
  classifyError?(
    reported: ReportedError,
    httpStatus: number,
    general: ApiError,
  ): ApiError | undefined;
}

/** Opens the connection to one of an upstream's workers, without waiting for it to answer. */
export type ConnectWorker = (url: URL) => WorkerConnection;

/** The connection to one worker. */
export interface WorkerConnection {
  backend: Backend;
  /** Present if the worker has OpenAI's routes, so that requests can be relayed to it. */
  http?: WorkerClient;
}
