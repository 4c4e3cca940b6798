import { countCodePoints } from "../../base/code-points.ts";
import type { JsonObject } from "../../base/json.ts";
import type { Logprob } from "../../protocol/content.ts";
import type { PartKind } from "../../protocol/events.ts";
import type { TextWriter } from "../backend.ts";
import { MAX_CITATIONS, moveAnnotation } from "../citations/annotations.ts";
import { filesByLabel, hasMarkedAnswer } from "../citations/file-markers.ts";
import { type MarkedPiece, MarkerReader } from "../citations/marker-reader.ts";
import { type FileSource, sourcesIn } from "../citations/sources.ts";
import { ForwardedText, forwardMessages } from "./forwarded-text.ts";
import type { Stage } from "./stage.ts";

/**
 * Takes the markers that a file search has asked for out of the model's messages. Each that names a
 * file in the prompt's results becomes a `file_citation` at its place.
 */
export const citeFiles: Stage = (next, { call }) => {
  const files = sourcesIn(call.steps).filter((source) => source.type === "file");
  if (files.length === 0 && !hasMarkedAnswer(call.steps)) return undefined;

  const byLabel = filesByLabel(files);
  const isJson = (call.request.text?.format?.type ?? "text") !== "text";
  return forwardMessages(next, (message) => new MarkedText(message, byLabel, isJson));
};

/** The end of JSON in which a string has just begun. */
const STRING_START = /[:,[]\s*"$/;
const RECENT_LENGTH = 64;

class MarkedText extends ForwardedText {
  readonly #files: Map<string, FileSource | undefined>;
  readonly #isJson: boolean;
  readonly #reader = new MarkerReader((label) => this.#files.has(label));
  /** All that the model has written, with its markers. */
  #written = "";
  #part = newPart();

  constructor(next: TextWriter, files: Map<string, FileSource | undefined>, isJson: boolean) {
    super(next);
    this.#files = files;
    this.#isJson = isJson;
  }

  /** A backend compares this with what its engine has sent. */
  override textOf(kind: PartKind): string {
    return kind === "output_text" ? this.#written : super.textOf(kind);
  }

  /** The offsets of an upstream's own annotation count the markers too. */
  override annotate(annotation: JsonObject): void {
    const move = (offset: number) => {
      const marker = this.#part.markers.findLast(({ start }) => start < offset);
      return marker ? marker.index + Math.max(0, offset - marker.end) : offset;
    };
    super.annotate(moveAnnotation(annotation, move));
  }

  protected writeOutput(text: string, logprobs: Logprob[] | undefined): void {
    this.#written += text;
    this.#pass(this.#reader.read(text), logprobs);
  }

  flush(): void {
    this.#pass(this.#reader.end());
    this.#annotateFiles();
  }

  protected resetPart(): void {
    this.#part = newPart();
  }

  #pass(pieces: MarkedPiece[], logprobs?: Logprob[]): void {
    for (const [at, { text, labels }] of pieces.entries()) {
      const length = countCodePoints(text);
      if (labels) this.#cite(labels, length);
      else this.#passText(text, at === 0 ? logprobs : undefined);
      this.#part.readLength += length;
    }
  }

  #passText(text: string, logprobs: Logprob[] | undefined): void {
    const { cited, recent } = this.#part;
    if (text !== "" && cited.size > 0) {
      // A string of markers alone fills a field such as `source`, which must not be left empty.
      if (this.#isJson && text.startsWith('"') && STRING_START.test(recent)) {
        const names = [...cited].map(({ filename }) => filename).join(", ");
        this.#send(JSON.stringify(names).slice(1, -1));
      }
      this.#annotateFiles();
    }
    this.#send(text, logprobs);
  }

  #send(text: string, logprobs?: Logprob[]): void {
    if (text === "" && !logprobs?.length) return;
    const part = this.#part;
    part.sentLength += countCodePoints(text);
    part.recent = (part.recent + text).slice(-RECENT_LENGTH);
    this.next.write("output_text", text, logprobs);
  }

  #cite(labels: string[], markerLength: number): void {
    const { readLength: start, sentLength: index, markers, cited, citationCount } = this.#part;
    if (markers.length >= MAX_CITATIONS) return;
    markers.push({ start, end: start + markerLength, index });
    for (const label of labels) {
      const file = this.#files.get(label);
      if (file && citationCount + cited.size < MAX_CITATIONS) cited.add(file);
    }
  }

  #annotateFiles(): void {
    const part = this.#part;
    for (const { file_id, filename } of part.cited) {
      this.next.annotate({ type: "file_citation", file_id, filename, index: part.sentLength });
    }
    part.citationCount += part.cited.size;
    part.cited.clear();
  }
}

/** Where a marker stood in the model's text, and its offset in the text that is passed on. */
interface MarkerPlace {
  start: number;
  end: number;
  index: number;
}

function newPart() {
  const markers: MarkerPlace[] = [];
  /** The files that markers have named since the last text. The next text gives them their citations. */
  const cited = new Set<FileSource>();
  return { readLength: 0, sentLength: 0, recent: "", citationCount: 0, markers, cited };
}
