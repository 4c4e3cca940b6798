import * as z from "zod";
import { FILE_PURPOSES } from "../../protocol/files.ts";
import { metadata } from "../../protocol/metadata.ts";
import {
  attributes,
  expiresAfter,
  INGESTION_STATUSES,
  ingestionError,
} from "../../protocol/vector-stores.ts";
import { decodeVector } from "../sql/search-dialect.ts";
import { embedded, name, seq } from "./columns.ts";

const count = z.int().nonnegative();
const bytes = z
  .base64()
  .min(1)
  .transform((text) => Buffer.from(text, "base64"));
const vector = bytes
  .refine(({ length }) => length % Float32Array.BYTES_PER_ELEMENT === 0, "expected 32-bit floats")
  .transform(decodeVector);

const storeSettings = z.object({
  name: z.string(),
  description: z.string().nullable(),
  metadata,
  expires_after: expiresAfter.nullable(),
});

const owned = { seq, tenant: name };
const expiring = { ...owned, created_at: z.int(), expires_at: z.int().nullable() };

/** The rows of files and vector stores in an export, which has had them since version 5. */
export const fileRows = [
  z.strictObject({
    table: z.literal("files"),
    ...expiring,
    id: name,
    state: z.enum(["uploading", "stored", "deleted"]),
    bytes: count,
    purpose: z.enum(FILE_PURPOSES),
    filename: embedded(
      z.string().refine((text) => text.isWellFormed(), "expected whole characters"),
    ),
  }),
  z.strictObject({
    table: z.literal("file_pieces"),
    ...owned,
    file: seq,
    start: count,
    data: bytes,
  }),
  z.strictObject({
    table: z.literal("vector_stores"),
    ...expiring,
    id: name,
    last_active_at: z.int(),
    state: z.enum(["stored", "emptied", "deleted"]),
    body: embedded(storeSettings),
  }),
  z.strictObject({
    table: z.literal("file_batches"),
    ...owned,
    id: name,
    created_at: z.int(),
    store: seq,
    cancelled: z.literal([0, 1]),
  }),
  z.strictObject({
    table: z.literal("store_files"),
    ...expiring,
    store: seq,
    file: seq,
    batch: seq.nullable(),
    status: z.enum(INGESTION_STATUSES),
    chunk_tokens: z.int().min(100),
    overlap_tokens: count,
    embedding_model: count,
    last_error: z.null().or(embedded(ingestionError)),
    attributes: embedded(attributes),
  }),
  z.strictObject({ table: z.literal("chunks"), ...owned, store_file: seq, text: name }),
  z.strictObject({ table: z.literal("embedding_models"), seq, name, embedding: vector }),
  z.strictObject({
    table: z.literal("chunk_vectors"),
    ...owned,
    chunk: seq,
    store_file: seq,
    embedding_model: seq,
    embedding: vector,
  }),
] as const;
