import { MIB } from "../protocol/limits.ts";

/** The caps on reading one document. docs/documents.md states them. */
export const DOCUMENT_LIMITS = {
  fileBytes: 128 * MIB,
  textCharacters: 10_000_000,
  /** How long a worker may take to read a file, or to chunk its text. */
  workMs: 60_000,
  /** A worker's resident memory, which includes the buffers outside its heap. */
  workerBytes: 768 * MIB,
  workers: 3,
  /** How long a job waits for a worker, before it is refused as overloaded. */
  waitMs: 60_000,
  /** How long a worker without a job is kept. */
  idleMs: 10_000,
};

export type DocumentLimits = typeof DOCUMENT_LIMITS;
