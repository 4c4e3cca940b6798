import { UncheckableError } from "../report/outcome.ts";

export const MAX_TRACE_BYTES = 64 * 1024 * 1024;

/**
 * Bounds the memory that a file of tiny frames can take. Real events reach `MAX_TRACE_BYTES` first.
 */
const MAX_FRAMES = 500_000;

/** Counts the frames of one file across all its responses, and throws if there are too many. */
export class FrameBudget {
  #spent = 0;

  spend(): void {
    if (++this.#spent <= MAX_FRAMES) return;
    throw new UncheckableError(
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
