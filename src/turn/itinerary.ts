import type { Abilities, CountTokens, Generate, ModelCall } from "./backend.ts";

/** An upstream that serves a public model name. */
export interface Route {
  /** The upstream's name, for messages and metrics. */
  name: string;
  /** The upstream's name for the model. */
  model: string;
  /** Tells this upstream, credential and model from every other, also after a restart. */
  origin: string;
  abilities: Abilities;
}

/** One worker of a route, for one attempt. */
export interface Stop {
  route: Route;
  /** The same on every replica. It is kept with the output, so that the next turn can follow. */
  workerId: string;
  generate: Generate;
  countTokens: CountTokens;
}

export interface Journey<Result> extends Pick<ModelCall, "request" | "steps" | "tools"> {
  /** Set when nothing is generated, so that the outcome says nothing of a worker's health. */
  onlyCounts?: boolean;
  attempt(stop: Stop): Promise<Result>;
  /** Whether a failed attempt could be followed by another without the client noticing. */
  mayRetry(): boolean;
}

/** One request's way through the workers and the fallbacks of its model. */
export interface Itinerary {
  /** The route of the latest attempt. Before any, the one that is preferred. */
  readonly route: Route;
  /** Makes attempts until one succeeds, or until another would be in vain. */
  travel<Result>(journey: Journey<Result>): Promise<Result>;
}
