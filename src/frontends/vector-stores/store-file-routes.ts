import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { DocumentError } from "../../documents/document-error.ts";
import { ApiError } from "../../protocol/errors.ts";
import { itemList } from "../../protocol/paging.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import {
  attachFileBody,
  attachmentsOf,
  createBatchBody,
  storeFileListQuery,
  updateStoreFileBody,
} from "../../protocol/vector-stores.ts";
import { readFileText } from "../../retrieval/ingestion.ts";
import { callerOf, withRequestContext } from "../http/request-context.ts";
import { sendJson } from "../http/send-json.ts";
import type { StoreRoute } from "./store-routes.ts";
import type { VectorStoreDependencies } from "./vector-stores-frontend.ts";

interface FileRoute {
  Params: { id: string; fileId: string };
}

interface BatchRoute {
  Params: { id: string; batchId: string };
}

const FILES = "/vector_stores/:id/files";
const BATCHES = "/vector_stores/:id/file_batches";

export function addStoreFileRoutes(
  api: FastifyInstance,
  { retrieval, filesOf }: VectorStoreDependencies,
): void {
  async function list(request: FastifyRequest<StoreRoute>, reply: FastifyReply, batchId?: string) {
    const query = parseOrRefuse(storeFileListQuery, request.query);
    return sendJson(
      reply,
      itemList(await filesOf(request).listStoreFiles(request.params.id, query, batchId)),
    );
  }

  api.post<StoreRoute>(FILES, (request) => {
    const file = parseOrRefuse(attachFileBody, request.body);
    return retrieval.ingest(callerOf(request), () =>
      filesOf(request).attachFile(request.params.id, file),
    );
  });

  api.get<StoreRoute>(FILES, (request, reply) => list(request, reply));

  api.get<FileRoute>(`${FILES}/:fileId`, (request) =>
    filesOf(request).getStoreFile(request.params.id, request.params.fileId),
  );

  api.post<FileRoute>(`${FILES}/:fileId`, (request) => {
    const { attributes } = parseOrRefuse(updateStoreFileBody, request.body);
    return filesOf(request).setAttributes(request.params.id, request.params.fileId, attributes);
  });

  api.delete<FileRoute>(`${FILES}/:fileId`, async (request) => {
    const { id, fileId } = request.params;
    await filesOf(request).detachFile(id, fileId);
    await retrieval.erase(request.identity.tenant);
    return { id: fileId, object: "vector_store.file.deleted", deleted: true };
  });

  api.get<FileRoute>(`${FILES}/:fileId/content`, (request, reply) =>
    withRequestContext(request, reply, async ({ tenant, memory, controller: { signal } }) => {
      const files = filesOf(request);
      const { id, attributes } = await files.getStoreFile(request.params.id, request.params.fileId);
      const file = await files.getFile(id);
      // Only chunks are stored, so the file is read again.
      const text = await readFileText(files, file, { tenant, memory, signal }).catch((error) => {
        throw error instanceof DocumentError
          ? new ApiError("invalidValue", error.message, { param: "file_id" })
          : error;
      });
      return sendJson(reply, {
        object: "vector_store.file_content.page",
        file_id: id,
        filename: file.filename,
        attributes,
        data: [{ type: "text", text }],
        has_more: false,
        next_page: null,
      });
    }),
  );

  api.post<StoreRoute>(BATCHES, (request) => {
    const files = attachmentsOf(parseOrRefuse(createBatchBody, request.body));
    return retrieval.ingest(callerOf(request), () =>
      filesOf(request).createBatch(request.params.id, files),
    );
  });

  api.get<BatchRoute>(`${BATCHES}/:batchId`, (request) =>
    filesOf(request).getBatch(request.params.id, request.params.batchId),
  );

  api.post<BatchRoute>(`${BATCHES}/:batchId/cancel`, (request) =>
    filesOf(request).cancelBatch(request.params.id, request.params.batchId),
  );

  api.get<BatchRoute>(`${BATCHES}/:batchId/files`, (request, reply) =>
    list(request, reply, request.params.batchId),
  );
}
