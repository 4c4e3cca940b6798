import { type Selectable, sql } from "kysely";
import { TimeSlicer } from "../../base/time-slicer.ts";
import { ApiError, notFound, quote } from "../../protocol/errors.ts";
import type { FileListQuery, FileObject } from "../../protocol/files.ts";
import type { Page } from "../../protocol/paging.ts";
import type { LoadedFile } from "../../turn/store.ts";
import type { Scope, Tables } from "../sql/tables.ts";
import { type FileAccess, isLive, query, refundQuota, write } from "./file-access.ts";
import { locateById, readPage } from "./pages.ts";

export type FileRow = Selectable<Tables["files"]>;

/** Reading a file needs none of the queues of a whole `FileAccess`. */
type FileReader = Pick<FileAccess, "transactions" | "tenant" | "memory">;

export function liveFiles({ db, tenant }: Scope) {
  return db
    .selectFrom("files")
    .where("tenant", "=", tenant)
    .where("state", "=", "stored")
    .where(isLive("files"));
}

export function toFileObject(row: Omit<FileRow, "seq" | "tenant" | "state">): FileObject {
  const { id, bytes, created_at, expires_at, purpose } = row;
  const filename = JSON.parse(row.filename);
  return {
    id,
    object: "file",
    bytes,
    created_at,
    expires_at,
    filename,
    purpose,
    status: "processed",
  };
}

const findRow = (scope: Scope, id: string) =>
  liveFiles(scope).selectAll().where("id", "=", id).executeTakeFirst();

export async function findFile(access: FileReader, id: string): Promise<FileObject | undefined> {
  const row = await query(access, (scope) => findRow(scope, id));
  return row && toFileObject(row);
}

export async function getFile(access: FileReader, id: string): Promise<FileObject> {
  const file = await findFile(access, id);
  if (!file) throw notFound("File", id);
  return file;
}

export async function listFiles(
  access: FileAccess,
  page: FileListQuery,
): Promise<Page<FileObject>> {
  const { purpose } = page;
  const { items, hasMore } = await readPage(
    access,
    {
      table: "files",
      name: "files",
      rows: (scope) =>
        liveFiles(scope)
          .selectAll()
          .where((row) => row.and(purpose ? [sql<boolean>`purpose = ${purpose}`] : [])),
      locate: (scope, id) => locateById(scope, "files", id),
    },
    page,
  );
  return { items: items.map(toFileObject), hasMore };
}

export async function* readPieces(
  access: FileReader,
  { id, bytes }: Pick<FileObject, "id" | "bytes">,
): AsyncGenerator<Buffer> {
  const slicer = new TimeSlicer();
  for (let start = 0; start < bytes; ) {
    const piece = await query(access, (scope) =>
      scope.db
        .selectFrom("file_pieces")
        .select("data")
        .where("file", "=", liveFiles(scope).select("seq").where("id", "=", id))
        .where("start", "=", start)
        .executeTakeFirst(),
    );
    if (!piece) throw notFound("File", id);
    start += piece.data.length;
    yield piece.data;
    if (slicer.isExhausted) await slicer.yield();
  }
}

export async function loadFile(
  access: FileReader,
  id: string,
  maxBytes: number,
): Promise<LoadedFile | undefined> {
  const file = await findFile(access, id);
  if (!file) return undefined;
  if (file.bytes > maxBytes) {
    const problem = `File ${quote(id)} has ${file.bytes} bytes, and this request has room for ${maxBytes}.`;
    throw new ApiError("limitExceeded", `${problem} Send less, or search it in a vector store.`);
  }

  await access.memory?.reserve(file.bytes);
  const bytes = Buffer.alloc(file.bytes);
  let length = 0;
  for await (const piece of readPieces(access, file)) length += piece.copy(bytes, length);
  return { file, bytes };
}

export function deleteFile(access: FileAccess, id: string): Promise<void> {
  return write(
    access,
    async (scope) => {
      const row = await findRow(scope, id);
      if (!row) throw notFound("File", id);
      await retireFiles(scope, [row.seq]);
    },
    { isApplied: async (scope) => !(await findRow(scope, id)) },
  );
}

/** Hides files everywhere, marks them for erasure, and takes them off the quota. It is safe to repeat. */
export async function retireFiles(scope: Scope, seqs: number[]): Promise<void> {
  if (seqs.length === 0) return;
  const { db } = scope;
  const retired = await db
    .updateTable("files")
    .set({ state: "deleted", expires_at: 0 })
    .where("seq", "in", seqs)
    .where("state", "<>", "deleted")
    .returning("bytes")
    .execute();
  await db.updateTable("store_files").set({ expires_at: 0 }).where("file", "in", seqs).execute();
  await refundQuota(
    scope,
    retired.reduce((sum, { bytes }) => sum + bytes, 0),
  );
}
