import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { joinIds, type Notation, type SerializedIds, writeIds } from "./notation.ts";
import type { Piece } from "./vocabulary.ts";

/** Enough for some forty contexts of 100,000 tokens. */
const CACHE_BYTES = 64 * 1024 * 1024;
const ENTRY_OVERHEAD = 300;

/**
 * A slice ends at the first token boundary after `SLICE_LENGTH` characters, and after
 * `MAX_SLICE_LENGTH` at the latest.
 */
const SLICE_LENGTH = 2048;
const MAX_SLICE_LENGTH = 16_000;

/**
 * Places where text can be split without changing its tokens, the safest first. Every tokenizer
 * starts a new token at a space after a word or a number, and most do at any end of one.
 */
const TOKEN_BOUNDARIES = [/[\p{L}\p{N}](?= )/u, /\p{L}(?=[^\p{L}\p{M}'])|\p{N}(?=[^\p{N}\p{M}])/u];

export interface EncodeOptions {
  /** Encoding stops early once the prompt has more tokens than this. */
  maxTokens: number;
  notation: Notation;
}

/**
 * Encodes prompts in slices and caches each slice, which makes every further turn of a conversation
 * cheap. It yields before each new slice, so that a long prompt does not delay other prompts.
 */
export class PromptEncoder {
  readonly #encodeText: (text: string) => number[];
  readonly #caches = { json: newCache(), protobuf: newCache() };

  /** `encodeText` must encode a marker's text as ordinary text, and never as the marker. */
  constructor(encodeText: (text: string) => number[]) {
    this.#encodeText = encodeText;
  }

  async encode(pieces: Piece[], { maxTokens, notation }: EncodeOptions): Promise<SerializedIds> {
    const runs: SerializedIds[] = [];
    let count = 0;

    for (const piece of sliced(pieces)) {
      const known = this.#caches[notation].get(typeof piece === "string" ? piece : piece.id);
      const run = known ?? (await this.#encodeAndCache(piece, notation));
      runs.push(run);
      count += run.count;
      if (count > maxTokens) break;
    }
    return joinIds(runs);
  }

  async #encodeAndCache(piece: Piece, notation: Notation): Promise<SerializedIds> {
    await yieldToEventLoop();

    // V8 keeps a whole string alive while a slice of it is in use, so the cache key is a copy.
    const key = typeof piece === "string" ? structuredClone(piece) : piece.id;
    const ids =
      typeof key === "string" ? this.#encodeText(key.replace(/\p{Cs}/gu, "\ufffd")) : [key];
    const run = writeIds(ids, notation);
    this.#caches[notation].set(key, run);
    return run;
  }
}

function newCache() {
  return new LRUCache<string | number, SerializedIds>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ bytes }, key) => bytes.length + 2 * String(key).length + ENTRY_OVERHEAD,
  });
}

function* sliced(pieces: Piece[]): Generator<Piece> {
  for (const piece of pieces) {
    if (typeof piece !== "string") {
      yield piece;
      continue;
    }
    for (let start = 0; start < piece.length; ) {
      const end = sliceEnd(piece, start);
      yield piece.slice(start, end);
      start = end;
    }
  }
}

function sliceEnd(text: string, start: number): number {
  const earliest = start + SLICE_LENGTH;
  const latest = start + MAX_SLICE_LENGTH;
  if (earliest >= text.length) return text.length;

  for (const boundary of TOKEN_BOUNDARIES) {
    const found = boundary.exec(text.slice(earliest, wholeCharacters(text, latest)));
    if (found) return earliest + found.index + found[0].length;
    if (latest >= text.length) return text.length;
  }
  // Text with no boundary is cut anyway. Its tokens still decode to the same text, though they may
  // differ from those that the tokenizer would choose.
  return wholeCharacters(text, latest);
}

/** Moves `end` back by one if it would split a surrogate pair. */
function wholeCharacters(text: string, end: number): number {
  return (text.codePointAt(end - 1) ?? 0) > 0xffff ? end - 1 : end;
}
