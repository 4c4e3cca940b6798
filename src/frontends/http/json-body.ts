import { promisify } from "node:util";
import { brotliDecompress, gunzip, inflate } from "node:zlib";
import { isJsonObject, JsonNesting } from "../../base/json.ts";
import { measureJson, parseJsonInSlices, TooManyFields } from "../../base/sliced-json.ts";
import { TimeSlicer } from "../../base/time-slicer.ts";
import { ApiError, messageOf, quote } from "../../protocol/errors.ts";
import { checkJsonShape, type Limits, pastLimit } from "../../protocol/limits.ts";
import { type MemoryAccount, sizeInMemory, whileCounted } from "../../turn/memory.ts";
import { decompressZstd } from "./zstd.ts";

/**
 * Decompresses a body. Returns undefined if the result would be longer than `maxBytes`, which is at
 * most the `limit` of any body.
 */
type Decompress = (bytes: Buffer, maxBytes: number, limit: number) => Promise<Buffer | undefined>;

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

const UTF_8 = new TextDecoder("utf-8", { fatal: true });

/** A shorter body than this is quick to read, whatever it holds. */
const SHORT_BYTES = 256 * 1024;

/** Longer bodies take turns from the start, because many can arrive in one turn of the event loop. */
const LONG_BYTES = 2 * 1024 * 1024;

/** `JSON.parse` takes up to a microsecond for each value, and little for each byte. */
const VALUES_PARSED_AT_ONCE = 20_000;

/** Few bodies shrink by more than this when they are compressed. */
const USUAL_COMPRESSION = 16;

export interface BodyOptions {
  limits: Limits;
  /** It holds the body's bytes already, and is asked for what they grow to. */
  memory: MemoryAccount;
}

/** Decompresses and parses a request's body within the limits. An empty body gives undefined. */
export async function parseJsonBody(
  bytes: Buffer,
  encoding: string | undefined,
  options: BodyOptions,
): Promise<unknown> {
  if (bytes.length === 0) return undefined;
  if (!encoding && bytes.length <= SHORT_BYTES) {
    const text = decode(bytes);
    const shape = new JsonNesting().feed(text);
    checkJsonShape(shape, options.limits, "The body");
    const isQuick = isParsedAtOnce(shape.values, options.limits);
    if (isQuick && options.memory.tryReserve(sizeInMemory(0, shape.values))) return parse(text);
  }
  return whileCounted(options.memory, async () =>
    parseJsonBytes(encoding ? await decompress(bytes, encoding, options) : bytes, options),
  );
}

export async function parseJsonBytes(bytes: Buffer, options: BodyOptions): Promise<unknown> {
  const { limits, memory } = options;
  const slicer = new TimeSlicer();
  if (bytes.length > LONG_BYTES) await slicer.yield();
  const text = decode(bytes);
  // A body of nothing but `{},` takes twenty times its size in memory once it is parsed.
  const { values } = await measureJson(text, slicer, (shape) =>
    checkJsonShape(shape, limits, "The body"),
  );
  await memory.reserve(sizeInMemory(0, values));

  const maxFields = limits.json_fields;
  const check = () => memory.checkHeap();
  const body = isParsedAtOnce(values, limits)
    ? parse(text)
    : await parseJsonInSlices(text, { maxFields, check }).catch((error: unknown) => {
        if (error instanceof ApiError) throw error;
        if (!(error instanceof TooManyFields)) throw invalidJson(error);
        throw pastLimit(`The body has an object with more than ${maxFields} fields`, "json_fields");
      });
  if (bytes.length > SHORT_BYTES && slicer.isExhausted) await slicer.yield();
  return body;
}

function isParsedAtOnce(values: number, { json_fields }: Limits): boolean {
  return values <= Math.min(VALUES_PARSED_AT_ONCE, json_fields);
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw invalidJson(error);
  }
}

function invalidJson(error: unknown): ApiError {
  // The parser may quote the text around the error. Remove that, since it may contain a key.
  const reason = messageOf(error).replace(/, (\.\.\.)?".*/s, "");
  return new ApiError("invalidJson", `The body is not valid JSON: ${reason}.`);
}

export function bodyTooLarge(limits: Limits): ApiError {
  return new ApiError(
    "bodyTooLarge",
    `The body is larger than ${limits.body_bytes} bytes. Send less, or raise limits.body_bytes.`,
  );
}

async function decompress(bytes: Buffer, encoding: string, { limits, memory }: BodyOptions) {
  const decompressor = DECOMPRESSORS.get(encoding.toLowerCase());
  if (!decompressor) {
    throw new ApiError(
      "unsupportedMedia",
      `Cannot read the Content-Encoding ${quote(encoding)}. Use gzip, deflate, br, zstd or none.`,
    );
  }

  // The size is not known in advance, and few requests could each reserve the limit at once.
  const usual = Math.min(bytes.length * USUAL_COMPRESSION + SHORT_BYTES, limits.body_bytes);
  for (const maxBytes of new Set([usual, limits.body_bytes])) {
    await memory.reserve(maxBytes);
    const plain = await decompressor(bytes, maxBytes, limits.body_bytes).catch((error: unknown) => {
      if (error instanceof ApiError) throw error;
      const reason = `The body is not valid ${encoding}: ${messageOf(error)}.`;
      throw new ApiError("malformedRequest", reason);
    });
    memory.release(maxBytes - (plain?.length ?? 0));
    if (plain) return plain;
  }
  throw bodyTooLarge(limits);
}

function decode(bytes: Buffer): string {
  try {
    return UTF_8.decode(bytes);
  } catch {
    throw new ApiError("invalidJson", "The body is not valid UTF-8, which JSON has to be.");
  }
}
