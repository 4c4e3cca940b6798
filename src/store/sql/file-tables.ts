import type { ColumnType, Generated } from "kysely";
import type { FileObject } from "../../protocol/files.ts";
import type { IngestionStatus } from "../../protocol/vector-stores.ts";

// A file, a store or a store's file is hidden once its `expires_at` has come, and is then erased in
// small batches. A deletion sets that time to 0.

interface OwnedRow {
  seq: Generated<number>;
  tenant: string;
}

interface FilesTable extends OwnedRow {
  id: string;
  created_at: number;
  /** During an upload this is a lease, which the uploading process renews. */
  expires_at: number | null;
  /** The bytes of a file count against its tenant's quota until it is `deleted`. */
  state: "uploading" | "stored" | "deleted";
  bytes: number;
  /** Both are set when the upload ends. The name is JSON text. */
  purpose: FileObject["purpose"];
  filename: string;
}

interface FilePiecesTable extends OwnedRow {
  file: number;
  /** The piece's offset in its file. */
  start: number;
  data: Buffer;
}

interface VectorStoresTable extends OwnedRow {
  id: string;
  created_at: number;
  last_active_at: number;
  expires_at: number | null;
  /** An expired store stays visible, and is `emptied` once its files have been erased. */
  state: "stored" | "emptied" | "deleted";
  /** The store's `StoreSettings`. */
  body: string;
}

interface FileBatchesTable extends OwnedRow {
  id: string;
  store: number;
  created_at: number;
  cancelled: Generated<0 | 1>;
}

/** A file in a vector store. The rows that are `in_progress` are the queue of ingestion. */
interface StoreFilesTable extends OwnedRow {
  store: number;
  file: number;
  batch: number | null;
  created_at: number;
  /** A copy of the file's, until the file is detached or deleted. */
  expires_at: number | null;
  status: IngestionStatus;
  attempts: Generated<number>;
  /** A token of the job that may write this file's chunks and vectors. */
  claim: string | null;
  chunk_tokens: number;
  overlap_tokens: number;
  /** The totals of the chunks that exist. `usage_bytes` counts against the tenant's quota. */
  chunk_count: Generated<number>;
  word_count: Generated<number>;
  usage_bytes: Generated<number>;
  /** The model of which every chunk has a vector, or 0. */
  embedding_model: Generated<number>;
  last_error: string | null;
  attributes: string;
}

interface ChunksTable extends OwnedRow {
  store_file: number;
  words: number;
  text: string;
}

/** SQLite holds a vector as the bytes of its 32-bit floats, and PostgreSQL as a `real[]`. */
export type StoredVector = Uint8Array | number[];

/** A chunk has at most one vector, which that of a newer model replaces. */
interface ChunkVectorsTable extends OwnedRow {
  chunk: number;
  store_file: number;
  embedding_model: number;
  embedding: StoredVector;
}

export interface FileTables {
  files: FilesTable;
  file_pieces: FilePiecesTable;
  vector_stores: VectorStoresTable;
  file_batches: FileBatchesTable;
  store_files: StoreFilesTable;
  chunks: ChunksTable;
  chunk_vectors: ChunkVectorsTable;
  /** A model is known by its name together with the vector that it gives for one fixed text. */
  embedding_models: { seq: Generated<number>; name: string; embedding: StoredVector };
  /** The full-text index. In SQLite it is an FTS5 table, with only `rowid` and `terms`. */
  chunk_terms: {
    rowid: ColumnType<number, number | undefined>;
    chunk?: number;
    store_file?: number;
    words?: number;
    terms: string;
  };
  /** The bytes that count against each tenant's quota. Every write of its files locks this row first. */
  file_usage: { tenant: string; bytes: number };
  /** Where an erased row stood in its list, so that a client that deletes as it pages can go on. */
  list_positions: OwnedRow & { list: string; id: string; position: number; created_at: number };
}

/** The tables of files that an export holds. Each refers only to those before it. */
export const FILE_TABLES = [
  "files",
  "file_pieces",
  "vector_stores",
  "file_batches",
  "store_files",
  "chunks",
  "embedding_models",
  "chunk_vectors",
] as const;
