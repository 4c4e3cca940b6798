import { parentPort } from "node:worker_threads";
import { createBirpc } from "birpc";
import type { ChunkOptions, Span } from "../chunk-spans.ts";
import { DocumentError, type DocumentFailure } from "../document-error.ts";
import { readDocument } from "../readers/read-document.ts";

type ReadResult = { length: number } | { failure: DocumentFailure; message: string };

// The data of the one job that this worker has.
let pieces: Uint8Array[] = [];
let text = "";
let spans: Span[] = [];

const calls = {
  addBytes(piece: Uint8Array): void {
    pieces.push(piece);
  },

  addText(piece: string): void {
    text += piece;
  },

  /** Makes the text from the bytes. An error would lose its class on its way, so it is returned. */
  async read(filename: string, maxCharacters: number): Promise<ReadResult> {
    try {
      text = await readDocument(Buffer.concat(pieces.splice(0)), filename, maxCharacters);
      return { length: text.length };
    } catch (error) {
      if (!(error instanceof DocumentError)) throw error;
      return { failure: error.failure, message: error.message };
    }
  },

  /** Finds the chunks of the text, and returns their number. */
  async chunk(options: ChunkOptions): Promise<number> {
    const { chunkSpans } = await import("../chunk-spans.ts");
    spans = chunkSpans(text, options);
    return spans.length;
  },

  sliceText: (start: number, end: number) => text.slice(start, end),

  sliceSpans: (start: number, end: number) => spans.slice(start, end),

  /** Ends a job, and returns the resident memory of the process. */
  clear(): number {
    pieces = [];
    text = "";
    spans = [];
    return process.memoryUsage.rss();
  },
};

export type DocumentCalls = typeof calls;

createBirpc(calls, {
  post: (message) => parentPort?.postMessage(message),
  on: (listener) => parentPort?.on("message", listener),
});
