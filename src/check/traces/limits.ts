import { Uncheckable } from "../outcome.ts";

export const MAX_TRACE_BYTES = 64 * 1024 * 1024;

/** More than real events can fill the bytes with. It bounds the memory that tiny ones take. */
const MAX_FRAMES = 500_000;

/** Counts the frames of one file, across all of its responses. */
export class FrameBudget {
  #spent = 0;

  spend(): void {
    if (++this.#spent <= MAX_FRAMES) return;
    throw new Uncheckable(
      `it has more than ${MAX_FRAMES} frames. Cut it down to the responses in question.`,
    );
  }

  take<Frame>(frames: Iterable<Frame>): Frame[] {
    return Array.from(frames, (frame) => {
      this.spend();
      return frame;
    });
  }
}
