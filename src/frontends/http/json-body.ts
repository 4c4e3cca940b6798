import { promisify } from "node:util";
import { brotliDecompress, gunzip, inflate } from "node:zlib";
import { isJsonObject, JsonNesting } from "../../base/json.ts";
import { ApiError, messageOf, quote } from "../../protocol/errors.ts";
import type { Limits } from "../../protocol/limits.ts";
import { decompressZstd } from "./zstd.ts";

/** Decompresses a body. Returns undefined if the result would be longer than `maxBytes`. */
type Decompress = (bytes: Buffer, maxBytes: number) => Promise<Buffer | undefined>;

const DECOMPRESSORS = new Map<string, Decompress>([
  ["identity", async (bytes) => bytes],
  ["gzip", fromZlib(promisify(gunzip))],
  ["deflate", fromZlib(promisify(inflate))],
  ["br", fromZlib(promisify(brotliDecompress))],
  ["zstd", decompressZstd],
]);

function fromZlib(
  decompress: (bytes: Buffer, options: { maxOutputLength: number }) => Promise<Buffer>,
): Decompress {
  return (bytes, maxOutputLength) =>
    decompress(bytes, { maxOutputLength }).catch((error: unknown) => {
      if (isJsonObject(error) && error.code === "ERR_BUFFER_TOO_LARGE") return undefined;
      throw error;
    });
}

/** A body is scanned in slices of this length, so that scanning stops soon after a limit is hit. */
const SLICE_LENGTH = 1024 * 1024;

const UTF_8 = new TextDecoder("utf-8", { fatal: true });

/** Decompresses and parses a request's body within the limits. An empty body gives undefined. */
export async function parseJsonBody(
  bytes: Buffer,
  encoding: string | undefined,
  limits: Limits,
): Promise<unknown> {
  if (bytes.length === 0) return undefined;
  return parseJsonBytes(encoding ? await decompress(bytes, encoding, limits) : bytes, limits);
}

export function parseJsonBytes(bytes: Buffer, limits: Limits): unknown {
  const text = decode(bytes);
  checkShape(text, limits);

  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser may quote the text around the error. Remove that, since it may contain a key.
    const reason = messageOf(error).replace(/, (\.\.\.)?".*/s, "");
    throw new ApiError("invalidJson", `The body is not valid JSON: ${reason}.`);
  }
}

/**
 * Limits the depth and the number of values before parsing, because a body of nothing but `{},`
 * takes twenty times its size in memory once it is parsed.
 */
function checkShape(text: string, { json_depth, json_values }: Limits): void {
  const nesting = new JsonNesting();

  for (let start = 0; start < text.length; start += SLICE_LENGTH) {
    const { deepest, values } = nesting.feed(text.slice(start, start + SLICE_LENGTH));
    if (deepest > json_depth) {
      throw new ApiError(
        "limitExceeded",
        `The body nests more than ${json_depth} levels deep. Flatten it, or raise ` +
          "limits.json_depth.",
      );
    }
    if (values > json_values) {
      throw new ApiError(
        "limitExceeded",
        `The body has more than ${json_values} values. Send less, or raise ` +
          "limits.json_values.",
      );
    }
  }
}

export function bodyTooLarge(limits: Limits): ApiError {
  return new ApiError(
    "bodyTooLarge",
    `The body is larger than ${limits.body_bytes} bytes. Send less, or raise limits.body_bytes.`,
  );
}

async function decompress(bytes: Buffer, encoding: string, limits: Limits): Promise<Buffer> {
  const decompressor = DECOMPRESSORS.get(encoding.toLowerCase());
  if (!decompressor) {
    throw new ApiError(
      "unsupportedMedia",
      `Cannot read the Content-Encoding ${quote(encoding)}. Use gzip, deflate, br, zstd or none.`,
    );
  }

  const plain = await decompressor(bytes, limits.body_bytes).catch((error: unknown) => {
    if (error instanceof ApiError) throw error;
    const reason = `The body is not valid ${encoding}: ${messageOf(error)}.`;
    throw new ApiError("malformedRequest", reason);
  });
  if (!plain) throw bodyTooLarge(limits);
  return plain;
}

function decode(bytes: Buffer): string {
  try {
    return UTF_8.decode(bytes);
  } catch {
    throw new ApiError("invalidJson", "The body is not valid UTF-8, which JSON has to be.");
  }
}
