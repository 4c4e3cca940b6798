import type { ApiError } from "../../protocol/errors.ts";
import type { Usage } from "../../protocol/response.ts";
import type { UpstreamErrors } from "../failures/upstream-errors.ts";
import { type EndReason, isFailure, readFinishReason } from "../finish-reasons.ts";
import type { ChunkChoice } from "./chunk.ts";

const CALLED = /^(tool_calls|function_call)$/;

/**
 * Tracks the finish reason and the usage of a Chat Completions reply, which may send either several
 * times.
 */
export class FinishTracker {
  usage: Usage | undefined;
  /** Whether the stream has ended in good order: output, then the final counts, then `[DONE]`. */
  isClosed = false;
  /** The stop string that ended the reply, if the engine names it. */
  stopString: string | undefined;
  readonly #errors: UpstreamErrors;
  #given: (EndReason & { finishReason: string }) | undefined;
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
    return this.#given !== undefined;
  }

  /**
   * Call this before `noteOutput` for the same chunk, because usage beside output may be a running
   * total.
   */
  noteUsage(usage: Usage): void {
    this.usage = usage;
    this.#hasFinalUsage = true;
  }

  noteOutput(): void {
    this.#hasOutput = true;
    this.#hasFinalUsage = false;
    // Output after "stop" means that the model had not finished, so a new reason is needed. A cut
    // remains a cut.
    if (this.#given?.reason === "stop") this.#given = undefined;
    // An unknown reason stands until another is given.
    this.#mayBeReplaced = this.#given?.reason === "other";
  }

  /**
   * White space does not count as output, but usage that comes with it is still a running total.
   */
  noteWhiteSpace(): void {
    this.#hasFinalUsage = false;
  }

  noteDone(): void {
    this.isClosed = this.#hasOutput && this.#hasFinalUsage;
  }

  noteChoice(choice: ChunkChoice): void {
    const { finish_reason: finishReason, native_finish_reason: native } = choice;
    this.stopString ??= choice.stop_reason ?? choice.matched_stop;
    // Alibaba has sent the word "null" where it meant no reason yet.
    if (!finishReason || finishReason === "null") return;
    if (isFailure(finishReason)) throw this.#errors.unfinished(finishReason);
    if (native && isFailure(native)) throw this.#errors.unfinished(native);
    // A closing chunk may say "stop" again. That does not undo a cut.
    if (this.#given && this.#given.reason !== "stop" && !this.#mayBeReplaced) return;
    this.#mayBeReplaced = false;

    // Providers have too many native reasons for success to list, so a native reason counts only if
    // it is a known cut.
    const own = readFinishReason(native || finishReason);
    const isKnownCut = own.reason !== "stop" && own.reason !== "other";
    this.#given = { finishReason, ...(isKnownCut ? own : readFinishReason(finishReason)) };
  }

  /** Returns the reply's finish reason. Some providers, such as Snowflake, never give one. */
  get reason(): EndReason | undefined {
    if (!this.#given) return undefined;
    const { finishReason: _, ...reason } = this.#given;
    return reason;
  }

  /** The error for a reply without a call, if its finish reason says that it has one. */
  missingCallError(): ApiError | undefined {
    const { reason, finishReason = "" } = this.#given ?? {};
    if (reason !== "stop" || !CALLED.test(finishReason)) return undefined;
    return this.#errors.failure(`finished with '${finishReason}', but sent no call.`);
  }
}
