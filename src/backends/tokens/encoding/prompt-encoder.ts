import { setImmediate as letOthersRun } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { Piece } from "./vocabulary.ts";

/** Enough for some fifty contexts of 100,000 tokens. */
const CACHE_BYTES = 64 * 1024 * 1024;
const ENTRY_OVERHEAD = 200;

/** A slice ends at the first safe place after the one length, and at the other at the latest. */
const SLICE_LENGTH = 2048;
const MAX_SLICE_LENGTH = 16_000;

/** Tokenizers start afresh at the end of a word or a number. Before a space, all of them do. */
const SAFE_PLACES = [/[\p{L}\p{N}](?= )/u, /\p{L}(?=[^\p{L}\p{M}'])|\p{N}(?=[^\p{N}\p{M}])/u];

/**
 * Encodes prompts slice by slice. A slice that was seen before is not encoded again, which makes
 * each further turn of a chain cheap. Between new slices, other prompts get their turn.
 */
export class PromptEncoder {
  readonly #encodeText: (text: string) => number[];
  readonly #cache = new LRUCache<string, Uint32Array>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (ids, text) => ids.byteLength + 2 * text.length + ENTRY_OVERHEAD,
  });

  /** `encodeText` must take the spelling of a marker as ordinary text. */
  constructor(encodeText: (text: string) => number[]) {
    this.#encodeText = encodeText;
  }

  /** Gives up once there are more than `maxTokens`, and returns those. */
  async encode(pieces: Piece[], maxTokens: number): Promise<Uint32Array> {
    const runs: ArrayLike<number>[] = [];
    let count = 0;

    for (const piece of sliced(pieces)) {
      const run =
        typeof piece === "string"
          ? (this.#cache.get(piece) ?? (await this.#learn(piece)))
          : [piece.id];
      runs.push(run);
      count += run.length;
      if (count > maxTokens) break;
    }
    return join(runs, count);
  }

  async #learn(slice: string): Promise<Uint32Array> {
    await letOthersRun();

    // A slice of a string keeps the whole string alive. A copy does not.
    const text = structuredClone(slice);
    const ids = Uint32Array.from(this.#encodeText(text.replace(/\p{Cs}/gu, "\ufffd")));
    this.#cache.set(text, ids);
    return ids;
  }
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

function join(runs: ArrayLike<number>[], count: number): Uint32Array {
  const ids = new Uint32Array(count);
  let at = 0;
  for (const run of runs) {
    ids.set(run, at);
    at += run.length;
  }
  return ids;
}
