import type { Usage } from "../../protocol/response.ts";
import type { UpstreamErrors } from "../failures/upstream-errors.ts";
import { type EndReason, isFailure, readFinishReason } from "../finish-reasons.ts";
import type { Choice } from "./chunk.ts";

const CALLED = /^(tool_calls|function_call)$/;

/** Follows what a Chat Completions reply says about its own end, which it may say several times. */
export class FinishTracker {
  usage: Usage | undefined;
  /** Whether the stream has ended in good order: output, then the final counts, then `[DONE]`. */
  isClosed = false;
  /** The text at which the engine stopped the model, if it says so. */
  stopString: string | undefined;
  readonly #errors: UpstreamErrors;
  #said: (EndReason & { word: string }) | undefined;
  #mayBeReplaced = false;
  #hasOutput = false;
  #hasFinalUsage = false;

  constructor(errors: UpstreamErrors) {
    this.#errors = errors;
  }

  get hasOutput(): boolean {
    return this.#hasOutput;
  }

  get hasReason(): boolean {
    return this.#said !== undefined;
  }

  /** Call this before `noteOutput` for the same chunk: counts beside output may be running ones. */
  noteUsage(usage: Usage): void {
    this.usage = usage;
    this.#hasFinalUsage = true;
  }

  noteOutput(): void {
    this.#hasOutput = true;
    this.#hasFinalUsage = false;
    // The model had not finished after all, so the end has to be said again. A cut stands.
    if (this.#said?.reason === "stop") this.#said = undefined;
    // An unknown reason stands until another is given.
    this.#mayBeReplaced = this.#said?.reason === "other";
  }

  /** White space is no output, but counts beside it are still running ones. */
  noteWhiteSpace(): void {
    this.#hasFinalUsage = false;
  }

  noteDone(): void {
    this.isClosed = this.#hasOutput && this.#hasFinalUsage;
  }

  noteChoice(choice: Choice): void {
    const { finish_reason: word, native_finish_reason: native } = choice;
    this.stopString ??= choice.stop_reason ?? choice.matched_stop;
    // Alibaba has sent the word "null" where it meant no reason yet.
    if (!word || word === "null") return;
    if (isFailure(word)) throw this.#errors.unfinished(word);
    if (native && isFailure(native)) throw this.#errors.unfinished(native);
    // A closing chunk may say "stop" again. That does not undo a cut.
    if (this.#said && this.#said.reason !== "stop" && !this.#mayBeReplaced) return;
    this.#mayBeReplaced = false;

    // Providers have too many words of their own for success, so only their known cuts count.
    const own = readFinishReason(native || word);
    const isKnownCut = own.reason !== "stop" && own.reason !== "other";
    this.#said = { word, ...(isKnownCut ? own : readFinishReason(word)) };
  }

  /** The reason that the reply gave. Some providers, such as Snowflake, never give one. */
  reason(hasCalls: boolean): EndReason | undefined {
    if (!this.#said) return undefined;

    const { word, ...reason } = this.#said;
    if (reason.reason === "stop" && CALLED.test(word) && !hasCalls) {
      throw this.#errors.failure(`finished with '${word}', but sent no call.`);
    }
    return reason;
  }
}
