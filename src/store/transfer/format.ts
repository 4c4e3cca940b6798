import * as z from "zod";
import type { JsonObject } from "../../base/json.ts";
import { parseFast } from "../../base/zod-schemas.ts";
import { STATUSES } from "../../protocol/response.ts";
import { SEAL_KEY_BYTES } from "../../turn/history/seal.ts";
import { bytesOfVector, decodeVector } from "../sql/search-dialect.ts";
import { callKeyOf, modelKeyOf } from "../sql/search-keys.ts";
import { DATA_TABLES } from "../sql/tables.ts";
import { clientItem, journalBody, responseBody, upstreamItem } from "./bodies.ts";
import { embedded, name, object, seq } from "./columns.ts";
import { fileRows } from "./file-rows.ts";

// An export is JSON Lines: a header, the rows of each table in turn, and a trailer with counts.

const FORMAT = "callsign-export";
export const VERSION = 5;

export const TABLES = ["secrets", ...DATA_TABLES] as const;
type ExportTable = (typeof TABLES)[number];
export type RowCounts = Record<ExportTable, number>;

export const zeroCounts = (): RowCounts => ({
  secrets: 0,
  conversations: 0,
  responses: 0,
  items: 0,
  runs: 0,
  journal: 0,
  approvals: 0,
  files: 0,
  file_pieces: 0,
  vector_stores: 0,
  file_batches: 0,
  store_files: 0,
  chunks: 0,
  embedding_models: 0,
  chunk_vectors: 0,
});

/** The columns that hold JSON text. An export embeds it, so that tools such as jq can read it. */
const JSON_COLUMNS = new Set([
  "metadata",
  "body",
  "native",
  "report",
  "filename",
  "attributes",
  "last_error",
]);

const OMITTED_COLUMNS = new Set([
  // Search keys only copy part of `body`, so an import recomputes them.
  "model",
  "call_id",
  // So it does with the totals of chunks.
  "words",
  "chunk_count",
  "word_count",
  "usage_bytes",
  // These describe only the database that holds the row, and start anew after an import.
  "request_digest",
  "idempotency_key",
  "revision",
  "counted_seq",
  "item_count",
  "item_bytes",
  "compactions",
  "backend",
  "attempts",
  "claim",
]);

export const headerLine = (counts: RowCounts) =>
  `${JSON.stringify({ format: FORMAT, version: VERSION, rows: totalOf(counts) })}\n`;

export const trailerLine = (counts: RowCounts) => `${JSON.stringify({ end: counts })}\n`;

export function rowLine(table: ExportTable, row: object): string {
  const fields = Object.entries(row)
    .filter(([name]) => !OMITTED_COLUMNS.has(name))
    .map(([name, value]) => `"${name}":${serialize(name, value)}`);
  return `{"table":"${table}",${fields.join(",")}}\n`;
}

/** Bytes are written in base64, and so is a vector, as its 32-bit floats. */
function serialize(column: string, value: unknown): unknown {
  if (JSON_COLUMNS.has(column)) return value;
  const bytes = Array.isArray(value) ? bytesOfVector(decodeVector(value)) : value;
  return JSON.stringify(Buffer.isBuffer(bytes) ? bytes.toString("base64") : value);
}

export const totalOf = (counts: RowCounts) => TABLES.reduce((sum, table) => sum + counts[table], 0);

export const header = z.object({
  format: z.literal(FORMAT),
  version: z.int().positive(),
  rows: z.int().optional().catch(undefined),
});

/** The last line. Counts default to zero, because older versions had fewer tables. */
export const trailer = z.object({ end: z.record(z.enum(TABLES), z.int().default(0)) });

/** Checks a row's `body` and leaves it as it is, so that it is stored exactly as it was exported. */
function checkBody(schema: z.ZodType, body: JsonObject, context: z.RefinementCtx): string {
  for (const issue of parseFast(schema, body).error?.issues ?? []) {
    context.addIssue({ ...issue, path: ["body", ...issue.path] });
  }
  return JSON.stringify(body);
}

const owned = { seq, tenant: name, id: name };
const deletable = { ...owned, created_at: z.int(), deleted: z.literal([0, 1]) };

export const row = z.discriminatedUnion("table", [
  z.strictObject({
    table: z.literal("secrets"),
    name: z.literal("seal_key"),
    value: z.hex().length(SEAL_KEY_BYTES * 2),
  }),
  z.strictObject({
    table: z.literal("conversations"),
    ...deletable,
    updated_at: z.int(),
    metadata: embedded(),
  }),
  z
    .strictObject({
      table: z.literal("responses"),
      ...deletable,
      status: z.enum(STATUSES),
      parent: seq.nullable(),
      conversation: seq.nullable(),
      conversation_mark: z.int().nonnegative().nullable(),
      // Versions 1 and 2 had none of the next three columns.
      base: seq.nullable().default(null),
      input_digest: name.nullable().default(null),
      report: z.null().or(embedded()).default(null),
      body: object,
    })
    .transform(({ body, ...rest }, context) => ({
      ...rest,
      body: checkBody(rest.deleted ? object : responseBody, body, context),
      model: modelKeyOf(body),
    })),
  z
    .strictObject({
      table: z.literal("items"),
      ...owned,
      response: seq.nullable(),
      conversation: seq.nullable(),
      role: z.enum(["inherited", "input", "output"]),
      body: object,
      native: z.null().or(embedded()),
    })
    .transform(({ body, ...rest }, context) => ({
      ...rest,
      body: checkBody(
        rest.role === "input" && !rest.native ? clientItem : upstreamItem,
        body,
        context,
      ),
      call_id: callKeyOf(body),
    })),
  z.strictObject({
    table: z.literal("runs"),
    ...owned,
    response: seq,
    beats: z.int().nonnegative(),
    journalled: z.int().nonnegative(),
  }),
  z
    .strictObject({
      table: z.literal("journal"),
      seq,
      tenant: name,
      response: seq,
      last_event: z.int().nonnegative(),
      body: object,
    })
    .transform(({ body, ...rest }, context) => ({
      ...rest,
      body: checkBody(journalBody, body, context),
    })),
  z.strictObject({ table: z.literal("approvals"), ...owned }),
  ...fileRows,
]);

export type ExportRow = z.output<typeof row>;
