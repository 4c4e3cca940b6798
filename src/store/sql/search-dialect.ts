import type { RawBuilder } from "kysely";
import type { StoredVector } from "./file-tables.ts";
import type { Db } from "./tables.ts";

/** A chunk as the full-text index takes it. `terms` are tokens of letters and digits, with spaces between. */
export interface IndexedChunk {
  chunk: number;
  store_file: number;
  words: number;
  terms: string;
}

/** A token to look up, with the number of its query term and how often it says that the term occurs. */
export type Lookup = [token: string, term: number, frequency: number];

/** What SQLite and PostgreSQL do differently in a search. */
export interface SearchDialect {
  /** Runs one long read where it holds up neither the event loop nor any write. */
  scan<Row>(statement: RawBuilder<Row>): Promise<Row[]>;
  /** Tests whether a column is one of very many numbers, with a single parameter. */
  isAmong(column: string, values: number[]): RawBuilder<boolean>;
  /** A table's name for raw SQL. */
  table(name: string): RawBuilder<unknown>;

  addTerms(db: Db, chunks: IndexedChunk[]): Promise<void>;
  /**
   * Takes one step in merging the index, and returns false if none was due. Terms are dropped only then,
   * since a step through a part of the index that is all dropped would have no bound.
   */
  mergeTerms?(db: Db): Promise<boolean>;
  dropTerms(db: Db, chunks: number[]): Promise<void>;
  /** Selects `term`, `frequency`, `chunk`, `store_file` and `words` for each chunk that has a token. */
  postings(lookups: Lookup[]): RawBuilder<unknown>;

  /** Rejects with the reason if the database's extension for vectors cannot be had. */
  enableVectors(): Promise<void>;
  encodeVector(vector: Float32Array): StoredVector;
  /** The cosine of the column `embedding` and a vector, both of length 1. */
  similarityTo(vector: Float32Array): RawBuilder<number>;
}

export function decodeVector(stored: StoredVector): Float32Array {
  // The bytes are copied, since they may begin at an offset that a float cannot have.
  return Array.isArray(stored)
    ? Float32Array.from(stored)
    : new Float32Array(Uint8Array.from(stored).buffer);
}

export function bytesOfVector({ buffer, byteOffset, byteLength }: Float32Array): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}
