import * as z from "zod";
import { isJsonObject } from "../base/json.ts";
import { dispatch, listOf, optional, typeOf, wrongType } from "../base/zod-schemas.ts";
import { ApiError, quote } from "./errors.ts";
import { clientId } from "./items.ts";
import { type Metadata, metadata } from "./metadata.ts";
import { twoWayPageQuery } from "./paging.ts";

export const MAX_STORES_PER_TENANT = 10_000;
export const MAX_FILES_PER_STORE = 10_000;
const MAX_FILES_PER_BATCH = 2000;

/** The limits of one search. */
export const MAX_SEARCHED_STORES = 16;
export const MAX_QUERIES = 16;
export const MAX_QUERY_LENGTH = 4096;
const MAX_RESULTS = 50;
const MAX_FILTER_DEPTH = 10;
/** Each condition, each `and` or `or`, and each value in a list counts as one. */
const MAX_FILTER_SIZE = 1000;

const MAX_ATTRIBUTE_LENGTH = 512;

export type AttributeValue = string | number | boolean;
export type Attributes = Record<string, AttributeValue>;

/** A number such as 1e999 is parsed as Infinity, which would be stored as null. */
const isAttributeValue = (value: unknown) =>
  typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);

/** Attributes are held to the limits of metadata, but may also be numbers and booleans. */
export const attributes = z
  .custom<Attributes>(isJsonObject, wrongType("an object"))
  .superRefine((pairs, context) => {
    const asText = Object.entries(pairs).map(([key, value]) => [
      key,
      isAttributeValue(value) ? String(value) : value,
    ]);
    const { error } = metadata.safeParse(Object.fromEntries(asText), { reportInput: true });
    for (const issue of error?.issues ?? []) {
      const isOfType = issue.message === "expected a string";
      context.addIssue({ ...issue, ...(isOfType && wrongType("a string, a number or a boolean")) });
    }
  });

export type Filter =
  | { type: "eq" | "ne" | "gt" | "gte" | "lt" | "lte"; key: string; value: AttributeValue }
  | { type: "in" | "nin"; key: string; value: AttributeValue[] }
  | { type: "and" | "or"; filters: Filter[] };

const comparedValue = z
  .custom<AttributeValue>(isAttributeValue, wrongType("a string, a number or a boolean"))
  .refine(
    (value) => String(value).length <= 2 * MAX_ATTRIBUTE_LENGTH,
    `expected a string of at most ${MAX_ATTRIBUTE_LENGTH} characters`,
  );
const key = z.string().max(MAX_ATTRIBUTE_LENGTH);

const comparison = z.object({
  type: z.enum(["eq", "ne", "gt", "gte", "lt", "lte"], {
    error: "expected eq, ne, gt, gte, lt, lte, in, nin, and or or",
  }),
  key,
  value: comparedValue,
});
const membership = z.object({ type: z.enum(["in", "nin"]), key, value: listOf(comparedValue) });

const anyFilter: z.ZodType<Filter> = dispatch((value) => {
  const type = typeOf(value);
  if (type === "and" || type === "or") return compound;
  return type === "in" || type === "nin" ? membership : comparison;
});
const compound = z.object({ type: z.enum(["and", "or"]), filters: listOf(anyFilter) });

/** Measures a filter before it is parsed, level by level, and stops once it is past a limit. */
function isWithinFilterLimits(root: unknown): boolean {
  let size = 1;
  let level = [root];
  for (let depth = 1; level.length > 0; depth++) {
    const lists = level.filter(isJsonObject).flatMap(({ filters, value }) => [filters, value]);
    for (const list of lists) if (Array.isArray(list)) size += list.length;
    if (size > MAX_FILTER_SIZE) return false;
    level = lists.filter(Array.isArray).flat().filter(isJsonObject);
    if (depth === MAX_FILTER_DEPTH && level.length > 0) return false;
  }
  return true;
}

/** A test of a file's attributes. */
export const filter = z
  .unknown()
  .refine(
    isWithinFilterLimits,
    `expected at most ${MAX_FILTER_DEPTH} levels, and ${MAX_FILTER_SIZE} conditions and values`,
  )
  .pipe(anyFilter);

const weight = z.number().min(0).max(1_000_000);

export const rankingOptions = z.object({
  /** There is one ranking, so every ranker means the same. */
  ranker: optional(z.enum(["none", "auto", "default-2024-11-15", "default_2024_08_21"])),
  score_threshold: optional(z.number().min(0).max(1)),
  hybrid_search: optional(
    z
      .object({ embedding_weight: weight, text_weight: weight })
      .refine((each) => each.embedding_weight + each.text_weight > 0, "expected a weight above 0"),
  ),
});

/** The fields that the search route and the `file_search` tool share. */
export const searchOptions = z.object({
  filters: optional(filter),
  max_num_results: optional(z.int().min(1).max(MAX_RESULTS)),
  ranking_options: optional(rankingOptions),
});

export type SearchOptions = z.output<typeof searchOptions>;

export interface SearchRequest extends SearchOptions {
  /** At most `MAX_SEARCHED_STORES`. */
  storeIds: string[];
  /** At most `MAX_QUERIES`, each of at most `MAX_QUERY_LENGTH` characters. */
  queries: string[];
}

/** One chunk that a search has found. */
export interface SearchResult {
  file_id: string;
  filename: string;
  /** From 0 to 1. */
  score: number;
  attributes: Attributes;
  text: string;
}

const query = z.string().min(1).max(MAX_QUERY_LENGTH);
const queries = z.array(z.unknown()).min(1).max(MAX_QUERIES).pipe(listOf(query));
const oneQuery = query.transform((text) => [text]);

export const searchBody = searchOptions.extend({
  query: dispatch((value) => (Array.isArray(value) ? queries : oneQuery)),
  rewrite_query: optional(z.boolean()),
});

export interface ChunkSizes {
  max_chunk_size_tokens: number;
  chunk_overlap_tokens: number;
}

const AUTO_CHUNK_SIZES: ChunkSizes = { max_chunk_size_tokens: 800, chunk_overlap_tokens: 400 };

export const chunkSizes = z
  .object({
    max_chunk_size_tokens: z.int().min(100).max(4096),
    chunk_overlap_tokens: z.int().min(0),
  })
  .superRefine(({ max_chunk_size_tokens: size, chunk_overlap_tokens: overlap }, context) => {
    if (overlap <= size / 2) return;
    const message = "expected at most half of max_chunk_size_tokens";
    context.addIssue({ code: "custom", message, input: overlap, path: ["chunk_overlap_tokens"] });
  });

const chunkingStrategy = z
  .discriminatedUnion("type", [
    z.object({ type: z.literal("auto") }),
    z.object({ type: z.literal("static"), static: chunkSizes }),
  ])
  .transform((strategy) => (strategy.type === "static" ? strategy.static : AUTO_CHUNK_SIZES));

export const expiresAfter = z.object({
  anchor: z.literal("last_active_at"),
  days: z.int().min(1).max(365),
});

/** A file that is to join a store. */
export interface Attachment {
  fileId: string;
  attributes: Attributes;
  chunkSizes: ChunkSizes;
}

const attachmentOptions = z.object({
  attributes: optional(attributes),
  chunking_strategy: optional(chunkingStrategy),
});

function attachmentOf(fileId: string, options: z.output<typeof attachmentOptions>): Attachment {
  const { attributes = {}, chunking_strategy: chunkSizes = AUTO_CHUNK_SIZES } = options;
  return { fileId, attributes, chunkSizes };
}

export const attachFileBody = attachmentOptions
  .extend({ file_id: clientId })
  .transform((body) => attachmentOf(body.file_id, body));

const batchOf = <Schema extends z.ZodType>(element: Schema) =>
  z.array(z.unknown()).max(MAX_FILES_PER_BATCH).pipe(listOf(element));

const name = z.string().max(256);

export const createStoreBody = z
  .object({
    name: optional(name),
    description: optional(z.string().max(512)),
    metadata: optional(metadata),
    expires_after: optional(expiresAfter),
    file_ids: optional(batchOf(clientId)),
    chunking_strategy: optional(chunkingStrategy),
  })
  .transform(({ file_ids = [], chunking_strategy, ...given }) => {
    const { name = "", description = null, metadata = {}, expires_after = null } = given;
    const settings: StoreSettings = { name, description, metadata, expires_after };
    return { settings, files: file_ids.map((id) => attachmentOf(id, { chunking_strategy })) };
  });

/** A field that is absent stays as it is, and one that is null is cleared. */
export const updateStoreBody = z
  .object({
    name: name.nullable().transform((given) => given ?? ""),
    metadata: metadata.nullable().transform((given) => given ?? {}),
    expires_after: expiresAfter.nullable(),
  })
  .partial();

export const updateStoreFileBody = z.object({
  attributes: attributes.nullable().transform((given) => given ?? {}),
});

export const createBatchBody = attachmentOptions.extend({
  file_ids: optional(batchOf(clientId)),
  files: optional(batchOf(attachFileBody)),
});

/** The files of a batch, in whichever of its two forms the body names them. */
export function attachmentsOf(body: z.output<typeof createBatchBody>): Attachment[] {
  const { file_ids = [], files = [] } = body;
  if (file_ids.length > 0 && files.length > 0) {
    const message = "Send either 'file_ids' or 'files', and not both.";
    throw new ApiError("exclusiveParameters", message, { param: "files" });
  }
  if (file_ids.length + files.length === 0) {
    const message = "A batch needs at least one file, in 'file_ids' or in 'files'.";
    throw new ApiError("missingParameter", message, { param: "file_ids" });
  }
  return [...files, ...file_ids.map((id) => attachmentOf(id, body))];
}

export const INGESTION_STATUSES = ["in_progress", "completed", "failed", "cancelled"] as const;
export type IngestionStatus = (typeof INGESTION_STATUSES)[number];

export const storeFileListQuery = twoWayPageQuery.extend({
  filter: z.enum(INGESTION_STATUSES).optional(),
});

export type StoreFileListQuery = z.output<typeof storeFileListQuery>;

export type FileCounts = Record<IngestionStatus | "total", number>;

/** What a client chooses of a store. */
export interface StoreSettings {
  name: string;
  description: string | null;
  metadata: Metadata;
  expires_after: z.output<typeof expiresAfter> | null;
}

export interface VectorStore extends StoreSettings {
  id: string;
  object: "vector_store";
  created_at: number;
  status: "in_progress" | "completed" | "expired";
  usage_bytes: number;
  file_counts: FileCounts;
  last_active_at: number;
  expires_at: number | null;
}

export const ingestionError = z.object({
  code: z.enum(["server_error", "unsupported_file", "invalid_file"]),
  message: z.string(),
});

export type IngestionError = z.output<typeof ingestionError>;

export interface VectorStoreFile {
  /** The id of the file itself. */
  id: string;
  object: "vector_store.file";
  created_at: number;
  vector_store_id: string;
  status: IngestionStatus;
  usage_bytes: number;
  last_error: IngestionError | null;
  attributes: Attributes;
  chunking_strategy: { type: "static"; static: ChunkSizes };
}

export interface FileBatch {
  id: string;
  object: "vector_store.files_batch";
  created_at: number;
  vector_store_id: string;
  status: IngestionStatus;
  file_counts: FileCounts;
}

export function storeExpired(id: string, param: string | null = null): ApiError {
  const message = `Vector store ${quote(id)} has expired. Create a new one from its files.`;
  return new ApiError("storeExpired", message, { param });
}
