// Reads the headers of Zstandard data (RFC 8878), so that its cost is known before it is decoded.

const FRAME_MAGIC = 0xfd2fb528;
/** The last four bits of a skippable frame's magic number are free. */
const SKIPPABLE_MAGIC = 0x184d2a5;
const COMPRESSED_BLOCK = 2;
const RUN_LENGTH_BLOCK = 1;

/** The most that one block can decode to. */
export const MAX_BLOCK_BYTES = 128 * 1024;

export interface ZstdExtent {
  /** The decoded size is between these two, unless the data is corrupt. */
  minBytes: number;
  maxBytes: number;
  /** The largest window that a frame asks its decoder for. */
  windowBytes: number;
}

/** Throws for data that is no sequence of whole frames, or that has more than `maxBlocks` blocks. */
export function measureZstd(bytes: Buffer, maxBlocks: number): ZstdExtent {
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
