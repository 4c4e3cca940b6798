import type { FastifyRequest } from "fastify";
import * as z from "zod";
import { ApiError } from "../../protocol/errors.ts";
import { type FileObject, uploadFields } from "../../protocol/files.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import {
  PIECE_BYTES,
  type TenantFileStore,
  type Upload,
  type UploadDetails,
} from "../../turn/file-store.ts";
import { FORM_OVERHEAD_BYTES, type Form, fileTooLarge, readForm } from "./read-form.ts";

const withFilename = z.object({ filename: z.string().min(1).max(512) });

/** The HTML standard has a form escape these three characters in a file's name, and the SDKs and curl do. */
const FORM_ESCAPES = /%(22|0D|0A)/g;

export interface UploadLimits {
  maxBytes: number;
  /** The most bytes that the tenant may store, or 0. */
  quota: number;
}

/** Stores a request's file piece by piece as it arrives. If anything fails, it is marked for erasure. */
export async function uploadFile(
  { raw, headers, memory }: FastifyRequest,
  files: TenantFileStore,
  { maxBytes, quota }: UploadLimits,
): Promise<FileObject> {
  const declared = Number(headers["content-length"] ?? PIECE_BYTES);
  if (headers["content-length"] && declared > maxBytes + FORM_OVERHEAD_BYTES)
    throw fileTooLarge(maxBytes);
  const pieceBytes = Math.min(declared, PIECE_BYTES);
  // The database's driver has a copy of the piece.
  await memory.reserve(2 * pieceBytes);

  let upload: Upload | undefined;
  try {
    const form = await readForm(raw, maxBytes, async (bytes) => {
      upload = await files.beginUpload();
      for await (const piece of inPieces(bytes, pieceBytes)) await upload.append(piece, quota);
    });
    if (upload) return await upload.finish(detailsOf(form));
    const advice = "Send it with a name, as curl does with -F file=@NAME.";
    throw new ApiError("missingParameter", `Missing required parameter: 'file'. ${advice}`, {
      param: "file",
    });
  } catch (error) {
    await upload?.abort();
    throw error;
  }
}

function detailsOf({ fields, filename = "" }: Form): UploadDetails {
  const named = parseOrRefuse(withFilename, {
    // A name that is sent in UTF-16 can hold half a character, which no header or export takes.
    filename: filename.toWellFormed().replace(FORM_ESCAPES, (each) => decodeURIComponent(each)),
  });
  return { ...named, ...parseOrRefuse(uploadFields, fields) };
}

/** Regroups bytes into pieces of one size. They share a buffer, so each is valid only until the next. */
async function* inPieces(source: AsyncIterable<Buffer>, size: number): AsyncGenerator<Buffer> {
  const piece = Buffer.alloc(size);
  let length = 0;
  for await (const bytes of source) {
    for (let start = 0; start < bytes.length; ) {
      const copied = bytes.copy(piece, length, start);
      start += copied;
      length = (length + copied) % size;
      if (length === 0) yield piece;
    }
  }
  if (length > 0) yield piece.subarray(0, length);
}
