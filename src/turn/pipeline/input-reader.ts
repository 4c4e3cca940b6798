const OPENING = /^\s*\{\s*"input"\s*:\s*"/;

/** Arguments that have not matched `OPENING` within this length have another shape. */
const MAX_OPENING_LENGTH = 64;

/** As much of a JSON string as can be decoded: up to its end, or to an escape that is cut. */
const DECODABLE = /^(?:[^"\\\p{Cc}]+|\\["\\/bfnrt]|\\u[\da-fA-F]{4}){0,4096}/u;

/** Decodes the text in `{"input": "…"}` while that JSON is still arriving. */
export class InputReader {
  #stage: "opening" | "inside" | "over" = "opening";
  #pending = "";
  /** A high surrogate whose low surrogate has not arrived yet. */
  #half = "";

  /** Returns the text that this piece adds. */
  read(piece: string): string {
    if (this.#stage === "over") return "";
    this.#pending += piece;
    if (this.#stage === "opening") this.#passOpening();
    if (this.#stage !== "inside") return "";

    let text = this.#half;
    for (let run = this.#nextRun(); run !== ""; run = this.#nextRun())
      text += JSON.parse(`"${run}"`);
    if (!/^(\\(u[\da-fA-F]{0,3})?)?$/.test(this.#pending)) this.#stage = "over";

    this.#half = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
    return this.#half ? text.slice(0, -1) : text;
  }

  #passOpening(): void {
    const [opening] = OPENING.exec(this.#pending) ?? [];
    if (opening) {
      this.#pending = this.#pending.slice(opening.length);
      this.#stage = "inside";
    } else if (this.#pending.length > MAX_OPENING_LENGTH) {
      this.#stage = "over";
    }
  }

  #nextRun(): string {
    const [run = ""] = DECODABLE.exec(this.#pending) ?? [];
    this.#pending = this.#pending.slice(run.length);
    return run;
  }
}
