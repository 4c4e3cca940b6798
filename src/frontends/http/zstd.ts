import { ApiError } from "../../protocol/errors.ts";
import { MIB } from "../../protocol/limits.ts";
import { MAX_BLOCK_BYTES, measureZstd } from "./zstd-frames.ts";

/** HTTP lets every sender use a window of this size (RFC 9659). */
const STANDARD_WINDOW_BYTES = 8 * MIB;

/** Each block costs the decoder time however little it holds, so their number is limited too. */
const BYTES_PER_BLOCK = 1024;
const MIN_BLOCK_LIMIT = 1024;

/** Decodes Zstandard, which Node 20's zlib lacks. Undefined if the result is past `maxBytes`. */
export async function decompressZstd(bytes: Buffer, maxBytes: number): Promise<Buffer | undefined> {
  const extent = measureZstd(
    bytes,
    Math.max(MIN_BLOCK_LIMIT, Math.ceil(maxBytes / BYTES_PER_BLOCK)),
  );
  if (extent.minBytes > maxBytes) return undefined;
  checkWindow(extent.windowBytes, Math.max(STANDARD_WINDOW_BYTES, maxBytes));
  if (extent.maxBytes === 0) return Buffer.alloc(0);

  const { ZSTDDecoder } = await import("zstddec");
  const decoder = new ZSTDDecoder();
  await decoder.init();

  // The decoder writes into one buffer of this size, and allocates no window beside it.
  const capacity = Math.min(extent.maxBytes, maxBytes + MAX_BLOCK_BYTES);
  const { buffer, byteOffset, length } = decoder.decode(bytes, capacity);
  if (length > maxBytes) return undefined;
  if (length > 0) return Buffer.from(buffer, byteOffset, length);

  // It returns nothing for any failure, whether the buffer was too small or the data corrupt.
  if (capacity < extent.maxBytes) return undefined;
  throw new Error("its data is corrupt, or needs a dictionary");
}

function checkWindow(windowBytes: number, limit: number): void {
  if (windowBytes <= limit) return;
  throw new ApiError(
    "limitExceeded",
    `The body asks for a zstd window of ${windowBytes} bytes, and the limit is ${limit}. ` +
      "Compress it with a smaller window, or raise limits.body_bytes.",
  );
}
