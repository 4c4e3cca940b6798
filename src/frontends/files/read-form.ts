import type { IncomingMessage } from "node:http";
import type { Readable } from "node:stream";
import { ApiError, messageOf, quote } from "../../protocol/errors.ts";
import { clientLeft } from "../../turn/memory.ts";

/** What a form may hold beside its file's bytes. */
export const FORM_OVERHEAD_BYTES = 64 * 1024;

const LIMITS = { parts: 16, fieldSize: 1024, headerSize: 8192 };

export interface Form {
  fields: Record<string, string>;
  /** Absent if the form has no file, or gives it no name. */
  filename?: string;
}

export function fileTooLarge(maxBytes: number): ApiError {
  const message = `The file is larger than ${maxBytes} bytes. Split it, or raise limits.file_bytes.`;
  return new ApiError("bodyTooLarge", message, { param: "file" });
}

/**
 * Reads a multipart form with one file, whose fields may come in any order. `storeFile` gets the file's
 * bytes as they arrive. This settles only after that has, and then drops whatever is left of the body.
 */
export async function readForm(
  request: IncomingMessage,
  maxBytes: number,
  storeFile: (bytes: Readable) => Promise<void>,
): Promise<Form> {
  const parser = await createParser(request, maxBytes);
  const form: Form = { fields: {} };
  let file: { bytes: Readable; stored: Promise<void> } | undefined;
  let length = 0;

  const parsed = new Promise<void>((resolve, reject) => {
    const malformed = (error: unknown) => reject(malformedForm(messageOf(error)));
    parser.on("field", (name, value) => {
      form.fields[name] = value;
    });
    parser.on("file", (name, bytes, filename) => {
      bytes.on("error", malformed).on("limit", () => reject(fileTooLarge(maxBytes)));
      if (name !== "file" || file) return reject(unexpectedFile(name));
      form.filename = filename;
      file = { bytes, stored: storeFile(bytes) };
      file.stored.catch(reject);
    });
    parser.on("partsLimit", () => malformed(`it has more than ${LIMITS.parts} parts`));
    parser.on("error", malformed).on("finish", resolve);

    if (request.destroyed) reject(clientLeft());
    request.on("close", () => request.complete || reject(clientLeft()));
    request.pipe(parser);
    request.on("data", (piece: Buffer) => {
      length += piece.length;
      if (length > maxBytes + FORM_OVERHEAD_BYTES) reject(fileTooLarge(maxBytes));
    });
  });

  try {
    await parsed;
    await file?.stored;
    return form;
  } finally {
    request.unpipe(parser).resume();
    file?.bytes.destroy();
    await file?.stored.catch(() => {});
  }
}

async function createParser({ headers }: IncomingMessage, fileSize: number) {
  const { "content-type": type = "", "content-encoding": encoding = "identity" } = headers;
  if (!/^multipart\/form-data/i.test(type) || encoding !== "identity") {
    const given =
      encoding === "identity"
        ? `Content-Type ${quote(type)}`
        : `Content-Encoding ${quote(encoding)}`;
    const advice =
      "Send a plain multipart form, as curl does with -F purpose=assistants -F file=@NAME.";
    throw new ApiError("unsupportedMedia", `Cannot read an upload with the ${given}. ${advice}`);
  }

  const { Busboy } = await import("@fastify/busboy");
  try {
    const limits = { ...LIMITS, fileSize };
    return new Busboy({ headers: { "content-type": type }, preservePath: true, limits });
  } catch (error) {
    throw malformedForm(messageOf(error));
  }
}

function malformedForm(reason: string): ApiError {
  return new ApiError("malformedRequest", `The multipart form is malformed: ${reason}.`);
}

function unexpectedFile(field: string | undefined): ApiError {
  const message = `The form has an unexpected file in ${quote(field ?? "")}. Send one file, in the field 'file'.`;
  return new ApiError("invalidValue", message, { param: "file" });
}
