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
