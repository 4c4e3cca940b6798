import type { JsonObject } from "../base/json.ts";
import type { Backend, Capabilities, ForwardedHeaders, ModelCall } from "./backend.ts";
import type { WorkerName } from "./observer.ts";
import type { ReplyRules } from "./reply-rules.ts";

/** An upstream that serves a public model name. */
export interface Route {
  /** The upstream's name, for messages and metrics. */
  name: string;
  /** The upstream's name for the model. */
  model: string;
  /** Identifies this upstream, credential and model, also after a restart. */
  origin: string;
  capabilities: Capabilities;
  rules: ReplyRules;
}

/** Chooses the workers and fallbacks for one request. `routing/failover.ts` implements it. */
export interface Failover {
  /** The route of the latest attempt or, before any, the preferred one. */
  readonly route: Route;
  readonly worker: WorkerName | undefined;
  /** Makes attempts until one succeeds, or until another would be in vain. */
  run<Result>(task: FailoverTask<Result>): Promise<Result>;
}

export interface FailoverTask<Result, Try = Attempt> {
  /** What the prompt begins with, so that a worker that has it in its cache can be preferred. */
  prompt: Pick<ModelCall, "request" | "steps" | "tools"> | { relayedBody: JsonObject };
  /** Set when nothing is generated, so that a success says nothing of the worker's health. */
  onlyCounts?: boolean;
  attempt(attempt: Try): Promise<Result>;
  /** Whether a failed attempt could be followed by another without the client noticing. */
  canRetry(): boolean;
}

/** One try on one worker. */
export interface Attempt {
  route: Route;
  worker: WorkerName;
  backend: Backend;
  headers: ForwardedHeaders;
  /** Returns a signal that also aborts if the worker is found dead before its first output. */
  abortIfWorkerDies(signal: AbortSignal): AbortSignal;
  outputStarted(): void;
}
