import type { ServerResponse } from "node:http";
import { ApiError } from "../protocol/errors.ts";

/** The turns under way. One outlives its connection: when its client leaves, it is still stored. */
export class RunningTurns {
  readonly #turns = new Map<AbortController, Promise<unknown>>();

  /** Runs a turn, and aborts its controller if the server has to stop before it has ended. */
  run<Result>(controller: AbortController, turn: () => Promise<Result>): Promise<Result> {
    const result = turn().finally(() => this.#turns.delete(controller));
    this.#turns.set(controller, result);
    return result;
  }

  failAll(): void {
    const error = new ApiError("stopping", "Callsign was stopped before this response had ended.");
    for (const controller of this.#turns.keys()) controller.abort(error);
  }

  async ended(): Promise<void> {
    await Promise.allSettled(this.#turns.values());
  }
}

/** A controller that aborts when the client leaves before its reply has ended. */
export function abortOnLeaving(response: ServerResponse): AbortController {
  const controller = new AbortController();
  if (response.destroyed) controller.abort();
  response.once("close", () => {
    if (!response.writableEnded) controller.abort();
  });
  return controller;
}
