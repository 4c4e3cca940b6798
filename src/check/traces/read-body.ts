import { parseJsonObject } from "../../base/json.ts";
import { type Line, linesOf, type Passage } from "../frame.ts";
import { readSse, type SseFrame } from "../read-sse.ts";
import type { FrameBudget } from "./limits.ts";
import { readJson } from "./read-json.ts";

interface Body {
  frames: SseFrame[];
  notes: string[];
}

/** No JSON text has such a line, because its keys are quoted. */
export function isSse({ text }: Passage): boolean {
  return /(^|\n)[^\S\n]*data:/.test(text);
}

/** Reads a body that someone saved, and so may have indented, padded or filtered. */
export function readSavedBody(passage: Passage, budget: FrameBudget): Body {
  if (!isSse(passage)) return { frames: budget.take(readJson(passage)), notes: [] };

  const isPacked = lacksBlankLines(passage);
  const frames = budget.take(readSse(tidy(linesOf(passage), isPacked)));
  const last = frames.at(-1);
  const notes: string[] = [];

  if (isPacked) {
    notes.push(
      "No blank lines part the frames, as after grep, so each data: line was read as one. " +
        "If the server sent them so, no client can read them.",
    );
  } else if (last?.isUnended && last.kind === "event") {
    notes.push(
      "No blank line follows the last event. Editors and shells trim it, so this is not " +
        "counted. 'callsign check URL' tells whether the server sends it.",
    );
  }
  return { frames, notes };
}

/** Whether the first two data lines each hold an object, with no blank line between them. */
function lacksBlankLines(passage: Passage): boolean {
  let hasSeenOne = false;

  for (const line of linesOf(passage)) {
    const text = line.text.trim();
    if (hasSeenOne && text === "") return false;
    if (!text.startsWith("data:")) continue;
    if (!parseJsonObject(text.slice("data:".length))) return false;
    if (hasSeenOne) return true;
    hasSeenOne = true;
  }
  return false;
}

function* tidy(lines: Iterable<Line>, isPacked: boolean): Generator<Line> {
  for (const line of lines) {
    const text = line.text.trim();

    yield { ...line, text };
    if (isPacked && text.startsWith("data:")) yield { ...line, text: "" };
  }
}
