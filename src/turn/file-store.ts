import { ApiError } from "../protocol/errors.ts";
import type { FileListQuery, FileObject } from "../protocol/files.ts";
import type { Page, TwoWayPageQuery } from "../protocol/paging.ts";
import type {
  Attachment,
  Attributes,
  ChunkSizes,
  FileBatch,
  IngestionError,
  SearchResult,
  StoreFileListQuery,
  StoreSettings,
  VectorStore,
  VectorStoreFile,
} from "../protocol/vector-stores.ts";
import type { MemoryAccount } from "./memory.ts";

/** A file's bytes are stored, read and counted in pieces of this size. */
export const PIECE_BYTES = 512 * 1024;

/** The storage of files, vector stores and their indexes. Only `forTenant` leads to their content. */
export interface FileStore {
  forTenant(tenant: string, memory?: MemoryAccount): TenantFileStore;
  /** Makes the database ready to compare vectors, or rejects with the reason why it cannot. */
  enableVectors(): Promise<void>;
  /** The id of the model of this name that gives such a vector for the probe. It is added if new. */
  identifyModel(name: string, probe: Float32Array): Promise<number>;
  /** The same, but undefined if it is new while another model has had this name. */
  recognizeModel(name: string, probe: Float32Array): Promise<number | undefined>;

  /** These three give the first tenant by name, after the given one, that has such work waiting. */
  nextToIngest(after: string): Promise<string | undefined>;
  nextToErase(after: string): Promise<string | undefined>;
  /** Without a model, every indexed file counts as waiting. */
  nextToEmbed(after: string, model: number | undefined): Promise<string | undefined>;
  /** How many files of all tenants wait to be indexed, or are being indexed. */
  countQueued(): Promise<number>;

  /** Marks for erasure the uploads that are known to have died with an earlier process. */
  dropDeadUploads(): Promise<void>;
  /** Deletes one batch of the stores and files that have been unused since a Unix time. */
  expire(before: number): Promise<{ files: number; vector_stores: number }>;
}

/** An id that is unknown, deleted or another tenant's is refused with the same `notFound` error. */
export interface TenantFileStore extends Files, VectorStores, IndexWriter, IndexReader {
  /** Erases a little of what is deleted, expired or abandoned. Returns whether more is left. */
  eraseBatch(): Promise<boolean>;
}

export interface UploadDetails extends Pick<FileObject, "filename" | "purpose"> {
  lifetimeSeconds: number | undefined;
}

/** A file that is arriving. Nobody sees it before `finish`, and it is erased if its process dies. */
export interface Upload {
  /** Throws a `storageQuota` error if the tenant would then store more than `quota`, unless that is 0. */
  append(piece: Buffer, quota: number): Promise<void>;
  finish(details: UploadDetails): Promise<FileObject>;
  /** Marks what has arrived for erasure. It never rejects. */
  abort(): Promise<void>;
}

interface Files {
  beginUpload(): Promise<Upload>;
  getFile(id: string): Promise<FileObject>;
  listFiles(query: FileListQuery): Promise<Page<FileObject>>;
  /** Reads a piece at a time, and throws if the file is erased meanwhile. The caller counts the memory. */
  readPieces(file: Pick<FileObject, "id" | "bytes">): AsyncIterable<Buffer>;
  /** Hides a file at once, also in every vector store, and marks it for erasure. */
  deleteFile(id: string): Promise<void>;
}

interface VectorStores {
  createStore(settings: StoreSettings, files: Attachment[]): Promise<VectorStore>;
  getStore(id: string): Promise<VectorStore>;
  listStores(query: TwoWayPageQuery): Promise<Page<VectorStore>>;
  updateStore(id: string, changes: Partial<StoreSettings>): Promise<VectorStore>;
  deleteStore(id: string): Promise<void>;

  attachFile(storeId: string, file: Attachment): Promise<VectorStoreFile>;
  getStoreFile(storeId: string, fileId: string): Promise<VectorStoreFile>;
  listStoreFiles(
    storeId: string,
    query: StoreFileListQuery,
    batchId?: string,
  ): Promise<Page<VectorStoreFile>>;
  setAttributes(storeId: string, fileId: string, attributes: Attributes): Promise<VectorStoreFile>;
  detachFile(storeId: string, fileId: string): Promise<void>;

  createBatch(storeId: string, files: Attachment[]): Promise<FileBatch>;
  getBatch(storeId: string, id: string): Promise<FileBatch>;
  cancelBatch(storeId: string, id: string): Promise<FileBatch>;
}

interface IndexWriter {
  /**
   * Takes the oldest file that waits to be indexed and that no replica is working on. Files whose
   * last attempt never ended are passed over, unless `mayRetry` is set.
   */
  claimIngestion(mayRetry: boolean): Promise<IngestionJob | undefined>;
  /** Takes the first indexed file after `after` that lacks some vectors of this model. */
  claimEmbedding(model: number, after: number): Promise<EmbeddingJob | undefined>;
}

/**
 * One replica's claim to work on a file of a store. Once the file is cancelled, detached, deleted or
 * taken by another replica, every write throws a `ClaimLost` error and changes nothing.
 */
export interface EmbeddingJob {
  /** The job's place in its tenant's queue. */
  position: number;
  /** The next chunks after the chunk `after` that have no vector of this model. */
  chunksWithout(model: number | undefined, after: number): Promise<{ id: number; text: string }[]>;
  saveVectors(model: number, vectors: Map<number, Float32Array>): Promise<void>;
  /** Records that every chunk has a vector of this model. */
  markEmbedded(model: number): Promise<void>;
  /** Never rejects. */
  release(): Promise<void>;
}

export interface IngestionJob extends EmbeddingJob {
  file: Pick<FileObject, "id" | "bytes" | "filename">;
  chunkSizes: ChunkSizes;
  /** 1 for the first. An attempt that was postponed does not count. */
  attempt: number;
  /** Replaces what an earlier attempt wrote. No search sees the chunks before `complete`. */
  writeChunks(texts: string[], quota: number, signal: AbortSignal): Promise<void>;
  complete(): Promise<void>;
  fail(error: IngestionError): Promise<void>;
  /** Leaves the file in the queue, without counting this attempt. */
  postpone(): Promise<void>;
}

export class ClaimLost extends ApiError {
  constructor() {
    super("notFound", "The file has left its vector store, or another replica is indexing it.");
  }
}

export interface StoreState {
  id: string;
  isExpired: boolean;
}

interface IndexReader {
  /** Leaves out the ids that are unknown. */
  findStores(ids: string[]): Promise<StoreState[]>;
  /** Opens the indexed files of these stores that `accepts`, and counts the stores as active. */
  openCorpus(
    storeIds: string[],
    accepts: ((attributes: Attributes) => boolean) | undefined,
    signal: AbortSignal,
  ): Promise<Corpus>;
}

/** Scores from 0 to 1, by the id of their chunk. */
export type ChunkScores = Map<number, number>;

/** The chunks that one search may find. No chunk outside it has any effect on a score. */
export interface Corpus {
  isEmpty: boolean;
  /** The `count` best chunks by keyword, and those of `also` that match at all. */
  matchKeywords(query: string, count: number, also: number[]): Promise<ChunkScores>;
  /** The `count` chunks nearest to a vector, of those that have one of this model. */
  findNearest(model: number, vector: Float32Array, count: number): Promise<ChunkScores>;
  /** The similarity of each of these chunks that has a vector of this model. */
  compare(model: number, vector: Float32Array, chunks: number[]): Promise<ChunkScores>;
  /** Loads chunks in the order of `scores`, without those whose file has left meanwhile. */
  load(scores: ChunkScores): Promise<SearchResult[]>;
}
