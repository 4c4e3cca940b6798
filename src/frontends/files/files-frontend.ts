import { Readable } from "node:stream";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { type FileObject, fileListQuery } from "../../protocol/files.ts";
import { itemList } from "../../protocol/paging.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import { PIECE_BYTES } from "../../turn/file-store.ts";
import type { Frontend, FrontendDependencies } from "../frontend.ts";
import { OPENAI_CONVENTIONS } from "../http/openai.ts";
import { sendJson } from "../http/send-json.ts";
import { uploadFile } from "./upload-file.ts";

export interface FilesSettings {
  maxFileBytes: number;
  /** The most bytes that a tenant may store, or 0. */
  quotaOf(tenant: string): number;
}

interface FileRoute {
  Params: { id: string };
}

/** One piece is being sent, and the next is being read, which takes twice its size on PostgreSQL. */
const PIECES_PER_DOWNLOAD = 3;

/** OpenAI's Files API. */
export function filesFrontend(
  dependencies: FrontendDependencies,
  settings: FilesSettings,
): Frontend {
  return { ...OPENAI_CONVENTIONS, addRoutes: (api) => addRoutes(api, dependencies, settings) };
}

function addRoutes(
  api: FastifyInstance,
  { store, retrieval, observe }: FrontendDependencies,
  { maxFileBytes, quotaOf }: FilesSettings,
): void {
  const filesOf = ({ identity, memory }: FastifyRequest) =>
    store.files.forTenant(identity.tenant, memory);

  // Only an upload has a body, and it reads that itself.
  api.removeAllContentTypeParsers();
  api.addContentTypeParser("*", (_request, _body, done) => done(null));

  api.post("/files", { config: { streamsBody: true } }, async (request) => {
    const { tenant } = request.identity;
    const limits = { maxBytes: maxFileBytes, quota: quotaOf(tenant) };
    const file = await uploadFile(request, filesOf(request), limits).catch(async (error) => {
      await retrieval.erase(tenant);
      throw error;
    });
    observe({ type: "file_uploaded", bytes: file.bytes });
    return file;
  });

  api.get("/files", async (request, reply) => {
    const page = await filesOf(request).listFiles(parseOrRefuse(fileListQuery, request.query));
    return sendJson(reply, itemList(page));
  });

  api.get<FileRoute>("/files/:id", (request) => filesOf(request).getFile(request.params.id));

  api.get<FileRoute>("/files/:id/content", async (request, reply) => {
    const files = filesOf(request);
    const file = await files.getFile(request.params.id);
    await request.memory.reserve(PIECES_PER_DOWNLOAD * Math.min(file.bytes, PIECE_BYTES));
    reply.headers(await downloadHeaders(file));
    // Returning the reply would never settle if the client left, and its memory would stay reserved.
    return Readable.from(files.readPieces(file), { objectMode: false });
  });

  api.delete<FileRoute>("/files/:id", async (request) => {
    const { id } = request.params;
    await filesOf(request).deleteFile(id);
    await retrieval.erase(request.identity.tenant);
    return { id, object: "file", deleted: true };
  });
}

/** No browser may take a file for a page of this server's, whatever its name or its content. */
async function downloadHeaders({ filename, bytes }: FileObject) {
  const { default: contentDisposition } = await import("content-disposition");
  const fallback = filename.replace(/[^ -~]/gu, "_");
  return {
    "content-type": "application/octet-stream",
    "content-length": bytes,
    "content-disposition": contentDisposition(filename, { fallback }),
    "x-content-type-options": "nosniff",
  };
}
