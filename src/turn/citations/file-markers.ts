import { createHash } from "node:crypto";
import { indexAfter } from "../../base/code-points.ts";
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
  let offset = 0;
  for (const { file_id, index } of own) {
    const end = indexAfter(part.text, at, Number(index) - offset);
    offset = Math.max(offset, Number(index));
    text += `${part.text.slice(at, end)} ${markers.get(file_id)}`;
    at = end;
  }
  // The offsets of any other annotations no longer fit the text.
  return { ...part, text: text + part.text.slice(at), annotations: [] };
}
