import { MIB } from "../protocol/limits.ts";
import type { MemoryAccount } from "../turn/memory.ts";
import type { ChunkOptions, Span } from "./chunk-spans.ts";
import { DocumentError } from "./document-error.ts";
import { DOCUMENT_LIMITS, type DocumentLimits } from "./limits.ts";
import { WorkerPool } from "./worker/worker-pool.ts";

/** Data goes to a worker and back in pieces, since the event loop waits while one is copied. */
const PIECE_LENGTH = 256 * 1024;
const SPANS_PER_PIECE = 2000;

export interface DocumentFile {
  /** The format is told from the content. The name helps only with HTML and with damaged files. */
  filename: string;
  /** The whole file, or its pieces in order. Pieces are not kept once they have been sent on. */
  bytes: Uint8Array | Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

export interface DocumentJob {
  tenant: string;
  /** Ends the work at once. The job then rejects with the signal's reason. */
  signal: AbortSignal;
  /** If given, room for a file's text is reserved there before the text arrives. */
  memory?: MemoryAccount;
}

/** A part of a text. `start` and `end` are its offsets there, as `slice` takes them. */
export interface Chunk extends Span {
  text: string;
}

/**
 * Reads and chunks documents in worker processes. Each method rejects with a `DocumentError` if the
 * file is at fault. After any other error, such as `overloaded`, the same job may succeed later.
 */
export class Documents {
  readonly #limits: DocumentLimits;
  readonly #workers: WorkerPool;

  constructor(limits = DOCUMENT_LIMITS) {
    this.#limits = limits;
    this.#workers = new WorkerPool(limits);
  }

  /** The text of a file. It is well formed and not blank, and has no NUL and no carriage return. */
  readText({ filename, bytes }: DocumentFile, job: DocumentJob): Promise<string> {
    const { fileBytes, textCharacters } = this.#limits;

    return this.#workers.run(job, async (worker) => {
      let size = 0;
      for await (const given of bytes instanceof Uint8Array ? [bytes] : bytes) {
        size += given.length;
        if (size > fileBytes) {
          const message = `The file is larger than ${fileBytes / MIB} MiB. Split it.`;
          throw new DocumentError("too_large", message);
        }
        for (let start = 0; start < given.length; start += PIECE_LENGTH) {
          await worker.addBytes(given.subarray(start, start + PIECE_LENGTH));
        }
      }

      const read = await worker.read(filename, textCharacters);
      if ("failure" in read) throw new DocumentError(read.failure, read.message);
      await job.memory?.reserve(read.length);

      let text = "";
      while (text.length < read.length) {
        text += await worker.sliceText(text.length, text.length + PIECE_LENGTH);
      }
      return text;
    });
  }

  /** Splits a text into overlapping chunks, none of them blank. They share the text's memory. */
  async chunkText(text: string, options: ChunkOptions, job: DocumentJob): Promise<Chunk[]> {
    return this.#workers.run(job, async (worker) => {
      for (let start = 0; start < text.length; start += PIECE_LENGTH) {
        await worker.addText(text.slice(start, start + PIECE_LENGTH));
      }

      const count = await worker.chunk(options);
      const chunks: Chunk[] = [];
      while (chunks.length < count) {
        const spans = await worker.sliceSpans(chunks.length, chunks.length + SPANS_PER_PIECE);
        for (const { start, end } of spans)
          chunks.push({ start, end, text: text.slice(start, end) });
      }
      return chunks;
    });
  }
}

/** The workers that all of this process shares. None is started until a job needs it. */
export const documents = new Documents();
