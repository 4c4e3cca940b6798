import { ApiError } from "../../protocol/errors.ts";
import { MIB } from "../../protocol/limits.ts";

/** HTTP lets every sender use a window of this size (RFC 9659). */
const STANDARD_WINDOW_BYTES = 8 * MIB;

/** Each block costs the decoder time however little it holds, so their number is limited too. */
const BYTES_PER_BLOCK = 1024;
const MIN_BLOCK_LIMIT = 1024;

/**
 * Decodes Zstandard, which Node 20's zlib lacks. Returns undefined if the result would be longer
 * than `maxBytes`. The `limit` of any body bounds the window and the number of blocks.
 */
export async function decompressZstd(
  bytes: Buffer,
  maxBytes: number,
  limit = maxBytes,
): Promise<Buffer | undefined> {
  const extent = measureZstd(bytes, Math.max(MIN_BLOCK_LIMIT, Math.ceil(limit / BYTES_PER_BLOCK)));
  if (extent.minBytes > maxBytes) return undefined;
  checkWindow(extent.windowBytes, Math.max(STANDARD_WINDOW_BYTES, limit));
  if (extent.maxBytes === 0) return Buffer.alloc(0);

  const { ZSTDDecoder } = await import("zstddec");
  const decoder = new ZSTDDecoder();
  await decoder.init();

  // The decoder writes into one buffer of this size, and allocates no window beside it.
  const capacity = Math.min(extent.maxBytes, maxBytes + MAX_BLOCK_BYTES);
  const { buffer, byteOffset, length } = decoder.decode(bytes, capacity);
  if (length > maxBytes) return undefined;
  if (length > 0) return Buffer.from(buffer, byteOffset, length);

  // The decoder returns no bytes for any failure, whether a small buffer or corrupt data.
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

const FRAME_MAGIC = 0xfd2fb528;
/** The last four bits of a skippable frame's magic number are free. */
const SKIPPABLE_MAGIC = 0x184d2a5;
const COMPRESSED_BLOCK = 2;
const RUN_LENGTH_BLOCK = 1;

/** The largest size that one block can decode to. */
const MAX_BLOCK_BYTES = 128 * 1024;

interface ZstdSize {
  /** The decoded size is between `minBytes` and `maxBytes`, unless the data is corrupt. */
  minBytes: number;
  maxBytes: number;
  /** The largest window that a frame asks its decoder for. */
  windowBytes: number;
}

/**
 * Reads the headers of Zstandard data (RFC 8878), so that its cost is known before it is decoded.
 * Throws if the data is not a sequence of whole frames, or has more than `maxBlocks` blocks.
 */
function measureZstd(bytes: Buffer, maxBlocks: number): ZstdSize {
  const extent = { minBytes: 0, maxBytes: 0, windowBytes: 0 };
  let position = 0;
  let blocks = 0;

  function skip(length: number): void {
    position += length;
    if (position > bytes.length) throw new Error("it ends in the middle of a frame");
  }

  function readInteger(length: number): number {
    skip(length);
    return bytes
      .subarray(position - length, position)
      .reduceRight((sum, byte) => sum * 256 + byte, 0);
  }

  function countBlock(): void {
    if (++blocks > maxBlocks) throw new Error(`it has more than ${maxBlocks} blocks`);
  }

  function readFrame(): void {
    const flags = readInteger(1);
    const isSingleSegment = (flags & 0x20) !== 0;
    if (!isSingleSegment)
      extent.windowBytes = Math.max(extent.windowBytes, windowOf(readInteger(1)));
    skip([0, 1, 2, 4][flags & 3] ?? 0);

    const sizeLength = [isSingleSegment ? 1 : 0, 2, 4, 8][flags >> 6] ?? 0;
    const declared = readInteger(sizeLength) + (sizeLength === 2 ? 256 : 0);
    const { least, most } = readBlocks();
    extent.minBytes += sizeLength > 0 ? declared : least;
    extent.maxBytes += sizeLength > 0 ? declared : most;

    const hasChecksum = (flags & 4) !== 0;
    if (hasChecksum) skip(4);
  }

  function readBlocks() {
    const size = { least: 0, most: 0 };
    for (let isLast = false; !isLast; ) {
      countBlock();
      const header = readInteger(3);
      const [type, length] = [(header >> 1) & 3, header >> 3];
      isLast = (header & 1) === 1;
      skip(type === RUN_LENGTH_BLOCK ? 1 : length);
      size.least += type === COMPRESSED_BLOCK ? 0 : length;
      size.most += type === COMPRESSED_BLOCK ? MAX_BLOCK_BYTES : length;
    }
    return size;
  }

  while (position < bytes.length) {
    const magic = readInteger(4);
    if (magic === FRAME_MAGIC) {
      readFrame();
    } else if (magic >>> 4 === SKIPPABLE_MAGIC) {
      countBlock();
      skip(readInteger(4));
    } else {
      throw new Error("a frame does not begin with the magic number");
    }
  }
  return extent;
}

function windowOf(descriptor: number): number {
  return 2 ** (10 + (descriptor >> 3)) * (1 + (descriptor & 7) / 8);
}
