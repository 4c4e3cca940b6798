import type { Ending, TextStart, TextWriter } from "./backend.ts";
import type { Question } from "./question.ts";
import { SUPPRESSED } from "./tools/tool-policy.ts";

/** Asks the model for a reply that no client is shown. Of its output, only the answer's text is kept. */
export async function askPrivately(
  question: Question,
  signal: AbortSignal,
): Promise<Ending & { text: string }> {
  let pieces: string[] = [];
  const ending = await question.ask({
    signal,
    canStartOver: () => true,
    startOver() {
      pieces = [];
      return {
        accepted() {},
        backlog: () => undefined,
        openText: (start) => collector(start, pieces),
        openCall: () => SUPPRESSED,
        openOther: () => SUPPRESSED,
      };
    },
  });
  return { ...ending, text: pieces.join("").trim() };
}

function collector({ type, phase }: TextStart, pieces: string[]): TextWriter {
  const begunAt = type === "message" ? pieces.push("\n\n") : undefined;
  return {
    native: { origin: "" },
    phase,
    isOpen: true,
    get isEmpty() {
      return pieces.length === (begunAt ?? pieces.length);
    },
    write(kind, text) {
      if (kind === "output_text") pieces.push(text);
    },
    startPart() {},
    annotate() {},
    close() {},
  };
}
