import { setImmediate as letOthersRun } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { joinIds, type Notation, type WrittenIds, writeIds } from "./notation.ts";
import type { Piece } from "./vocabulary.ts";

/** Enough for some forty contexts of 100,000 tokens. */
const CACHE_BYTES = 64 * 1024 * 1024;
const ENTRY_OVERHEAD = 300;

/** A slice ends at the first safe place after the one length, and at the other at the latest. */
const SLICE_LENGTH = 2048;
const MAX_SLICE_LENGTH = 16_000;

/** Tokenizers start afresh at the end of a word or a number. Before a space, all of them do. */
const SAFE_PLACES = [/[\p{L}\p{N}](?= )/u, /\p{L}(?=[^\p{L}\p{M}'])|\p{N}(?=[^\p{N}\p{M}])/u];

export interface Order {
  /** Encoding stops once there are more than this many. */
  maxTokens: number;
  notation: Notation;
}

/**
 * Encodes prompts slice by slice. A slice that was seen before is not encoded again, which makes
 * each further turn of a chain cheap. Between new slices, other prompts get their turn.
 */
export class PromptEncoder {
  readonly #encodeText: (text: string) => number[];
  readonly #caches = { json: newCache(), protobuf: newCache() };

  /** `encodeText` must take the spelling of a marker as ordinary text. */
  constructor(encodeText: (text: string) => number[]) {
    this.#encodeText = encodeText;
  }

  async encode(pieces: Piece[], { maxTokens, notation }: Order): Promise<WrittenIds> {
    const runs: WrittenIds[] = [];
    let count = 0;

    for (const piece of sliced(pieces)) {
      const known = this.#caches[notation].get(typeof piece === "string" ? piece : piece.id);
      const run = known ?? (await this.#learn(piece, notation));
      runs.push(run);
      count += run.count;
      if (count > maxTokens) break;
    }
    return joinIds(runs);
  }

  async #learn(piece: Piece, notation: Notation): Promise<WrittenIds> {
    await letOthersRun();

    // A slice of a string keeps the whole string alive. A copy does not.
    const key = typeof piece === "string" ? structuredClone(piece) : piece.id;
    const ids =
      typeof key === "string" ? this.#encodeText(key.replace(/\p{Cs}/gu, "\ufffd")) : [key];
    const run = writeIds(ids, notation);
    this.#caches[notation].set(key, run);
    return run;
  }
}

function newCache() {
  return new LRUCache<string | number, WrittenIds>({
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

  for (const place of SAFE_PLACES) {
    const found = place.exec(text.slice(earliest, wholeCharacters(text, latest)));
    if (found) return earliest + found.index + found[0].length;
    if (latest >= text.length) return text.length;
  }
  // A run this long is cut anyway. Its tokens still spell it, if not in the tokenizer's own way.
  return wholeCharacters(text, latest);
}

function wholeCharacters(text: string, end: number): number {
  return (text.codePointAt(end - 1) ?? 0) > 0xffff ? end - 1 : end;
}
