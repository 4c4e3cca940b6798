import { JsonNesting } from "../../../base/json.ts";

/**
 * Decides how much of a call's arguments may be sent before the run has ended. Clients run a call as
 * soon as its JSON parses, so the piece that closes the JSON waits, with all that follows it.
 *
 * The latest piece waits too. The pipeline writes a call that it has held in one piece, so none of
 * that is sent early. Only under `stream_arguments` does a call come in several.
 */
export class ArgumentGate {
  readonly #nesting = new JsonNesting();
  #isClosed = false;
  #held = "";

  /** Takes the next piece, and returns the text that may be sent now. */
  push(piece: string): string {
    const free = this.#isClosed || this.#held.trim() === "" ? "" : this.#held;
    this.#held = free === "" ? this.#held + piece : piece;
    if (!this.#isClosed) this.#nesting.take(piece);
    this.#isClosed ||= this.#nesting.closed;
    return free;
  }

  /** The text that completes the call. Send it only once the call is known to be whole. */
  get rest(): string {
    return this.#held;
  }
}
