import { createHash } from "node:crypto";
import type { JsonObject } from "../../base/json.ts";
import type { ContentPart } from "../../protocol/content.ts";
import type { Step } from "../history/steps.ts";
import { MAX_CITATIONS } from "./annotations.ts";
import type { FileSource } from "./sources.ts";

// A model cites a file by copying a marker such as `[cite:f3a91c0]` from a search's results. Its label
// comes from the file's id alone. So it is the same in every turn, and unlike a number, it is not
// hit by a model that makes one up. Stored results hold markers, so their form must stay as it is.

function labelOf(fileId: string): string {
  return `f${createHash("sha256").update(fileId).digest("hex").slice(0, 6)}`;
}

export function markerOf(fileId: string): string {
  return `[cite:${labelOf(fileId)}]`;
}

/** Maps each label to its file, or to undefined if two files share it. */
export function filesByLabel(files: FileSource[]): Map<string, FileSource | undefined> {
  const byLabel = new Map<string, FileSource | undefined>();
  for (const file of files) {
    const label = labelOf(file.file_id);
    const isShared = byLabel.has(label) && byLabel.get(label)?.file_id !== file.file_id;
    byLabel.set(label, isShared ? undefined : file);
  }
  return byLabel;
}

// Models change the brackets, put several labels in one pair, or leave out the brackets or the word.
// A marker holds no quote and no backslash, so that JSON stays valid without it.
const LABEL = "f[\\da-f]{6}";
const OPENING = "[[(【]\\^? ?";
const CONTENT = `(?:cite ?:|${LABEL}\\b)[^[\\]()【】"\\\\\\n]{0,200}`;
const BRACKETED = `${OPENING}${CONTENT}[\\])】]`;

/** A whole marker, with the space before it. */
const MARKER = new RegExp(
  ` ?(?:\\[${BRACKETED}\\]|\\(${BRACKETED}\\)|${BRACKETED}|(?:${OPENING})?cite: ?${LABEL})`,
  "gi",
);

/** A match of any other form, such as `(cite: Smith)`, is a marker only if it holds a known label. */
const UNMISTAKABLE = new RegExp(`[[【]\\^? ?cite ?:|cite: ?${LABEL}`, "i");

/** The end of a text, if more text could make it a marker. */
const UNFINISHED = new RegExp(
  ` ?(?:${[
    `[[(]${BRACKETED}`,
    `[[(]?${OPENING}(?:${CONTENT}|c|ci|cit|cite ?|f[\\da-f]{0,5})?`,
    "c|ci|cit|cite|cite: ?(?:f[\\da-f]{0,5})?",
  ].join("|")})?$`,
  "i",
);
const MAX_UNFINISHED_LENGTH = 220;

/** The start of a marker that the end of a reply has cut. */
const CUT_MARKER = new RegExp(`^ ?[[(]?${OPENING}cite ?:[ ,;:\\da-fit]*$`, "i");

/** Either plain text, or a marker as it was written with the labels in it. */
export type MarkedPiece = { text: string; labels?: string[] };

/** Finds markers in streamed text, and holds back only what may be the start of one. */
export class MarkerReader {
  readonly #isKnown: (label: string) => boolean;
  #held = "";

  constructor(isKnown: (label: string) => boolean) {
    this.#isKnown = isKnown;
  }

  read(more: string): MarkedPiece[] {
    const text = this.#held + more;
    const tail = UNFINISHED.exec(text.slice(-MAX_UNFINISHED_LENGTH))?.[0] ?? "";
    const pieces = this.#split(text, text.length - tail.length);
    this.#held = text.slice(pieces.reduce((length, piece) => length + piece.text.length, 0));
    return pieces;
  }

  /** Returns what was held back. */
  end(): MarkedPiece[] {
    const text = this.#held;
    this.#held = "";
    return CUT_MARKER.test(text)
      ? [{ text, labels: labelsIn(text) }]
      : this.#split(text, text.length);
  }

  /** Splits the text up to `end`, or up to the end of a marker that begins before that. */
  #split(text: string, end: number): MarkedPiece[] {
    const pieces: MarkedPiece[] = [];
    let at = 0;
    for (const { 0: marker, index } of text.matchAll(MARKER)) {
      if (index >= end) break;
      const labels = labelsIn(marker);
      if (!UNMISTAKABLE.test(marker) && !labels.some(this.#isKnown)) continue;
      pieces.push({ text: text.slice(at, index) }, { text: marker, labels });
      at = index + marker.length;
    }
    return [...pieces, { text: text.slice(at, Math.max(at, end)) }];
  }
}

function labelsIn(marker: string): string[] {
  return [...new Set(marker.toLowerCase().match(new RegExp(`\\b${LABEL}\\b`, "g")))];
}

/** The field of a past message that says that `withMarkers` has changed it. No backend sends it on. */
export const MARKED_FIELD = "callsign:marked";

/** Whether the model is shown markers in its own answers, which it may copy even without their results. */
export function hasMarkedAnswer(steps: Step[]): boolean {
  return steps.some(
    (step) => step.type === "model" && step.entries.some(({ item }) => item[MARKED_FIELD]),
  );
}

/**
 * Writes a past answer's citations of these files as markers again. A model that saw its earlier
 * answers without any would stop citing. `markers` has the marker of each file, by its id.
 */
export function withMarkers(part: ContentPart, markers: Map<unknown, string>): ContentPart {
  if (part.type !== "output_text") return part;
  const isOwn = ({ type, file_id, index }: JsonObject) =>
    type === "file_citation" && typeof index === "number" && markers.has(file_id);
  const own = part.annotations.slice(0, MAX_CITATIONS).filter(isOwn);
  if (own.length === 0) return part;

  let text = "";
  let at = 0;
  for (const { file_id, index } of own) {
    const end = Math.max(at, Number(index));
    text += `${part.text.slice(at, end)} ${markers.get(file_id)}`;
    at = end;
  }
  // The offsets of any other annotations no longer fit the text.
  return { ...part, text: text + part.text.slice(at), annotations: [] };
}
