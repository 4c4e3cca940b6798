/**
 * Decides how much of a call's arguments may be sent before the run has ended. Clients of Messages
 * and Chat Completions run a call as soon as its JSON parses, so the last piece always waits.
 *
 * The pipeline writes a call that it has held in one piece, so none of that is sent early. Only
 * under `stream_arguments` does a call come in several.
 */
export class ArgumentGate {
  #held = "";

  /** Takes the next piece, and returns the text that may be sent now. */
  push(piece: string): string {
    if (piece.trim() === "" || this.#held.trim() === "") {
      this.#held += piece;
      return "";
    }
    const free = this.#held;
    this.#held = piece;
    return free;
  }

  /** The text that completes the call. Send it only once the call is known to be whole. */
  get rest(): string {
    return this.#held;
  }
}
