import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { stemmer } from "stemmer";
import type { Lookup } from "../sql/search-dialect.ts";

// Text is cut into terms here, and not by the database, so that SQLite and PostgreSQL find and rank
// alike. Stored indexes depend on these rules: a change needs a migration that indexes all chunks anew.

/** The scripts that put no space between words, or, like Korean, none before a word's endings. */
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmr}\p{sc=Mymr}`;
const LETTER = String.raw`[\p{L}\p{N}\p{M}]`;
const WORDS = new RegExp(`([${LETTER}&&[${UNSPACED}]]+)|[${LETTER}--[${UNSPACED}]]+`, "gv");
const IDEOGRAPH = /\p{sc=Han}/u;

/** The accents of Latin, Greek and Cyrillic, the vowel signs of Hebrew and Arabic, and soft hyphens. */
const IGNORED = /[\u0300-\u036f\u0591-\u05bd\u064b-\u0652]|\u00ad/g;

/** A question is not searched by these English words, unless it has no others. */
const STOP_WORDS = new Set(
  `a about am an and any are as at be been but by can could did do does for from had has have he her his
  how i if in into is it its me my of on or our s she should so t than that the their them then there these
  they this those to us was we were what when where which who whom whose why will with would you your`.split(
    /\s+/,
  ),
);

const MAX_QUERY_TERMS = 48;

/**
 * The index knows only which chunks have a token. So a term's token also tells which of these counts
 * it reaches in its chunk. BM25 gives little for further repeats, so five classes lose almost nothing.
 */
const FREQUENCIES = [1, 2, 3, 5, 9];

/** V8 keeps a longer word as a slice of its text, so caching it would keep that whole text in memory. */
const MAX_CACHED_LENGTH = 12;

const hashStem = (word: string) =>
  hash("sha1", /^[a-z]{3,40}$/.test(word) ? stemmer(word) : word).slice(0, 12);
const digests = new LRUCache<string, string>({
  maxSize: 200_000,
  sizeCalculation: (digest, word) => digest.length + word.length,
  memoMethod: hashStem,
});
const digestOf = (word: string) =>
  word.length > MAX_CACHED_LENGTH ? hashStem(word) : digests.memo(word);

/** A run without spaces gives each pair of neighbouring characters, and each ideograph alone too. */
function wordsOf(text: string): string[] {
  const folded = text.normalize("NFKD").replace(IGNORED, "").normalize("NFC").toLowerCase();
  const words: string[] = [];
  for (const [word, unspaced] of folded.matchAll(WORDS)) {
    const characters = unspaced ? [...unspaced] : [];
    if (characters.length < 2) words.push(word.replaceAll("ß", "ss"));
    else {
      for (const [at, character] of characters.entries()) {
        if (at > 0) words.push(characters[at - 1] + character);
        if (IDEOGRAPH.test(character)) words.push(character);
      }
    }
  }
  return words;
}

/**
 * A token is a digest, so it is never syntax to a database, and the index holds no text. It names its
 * store, so that a search reads nothing of any other. That comes last, so that a deleted store leaves
 * no long run of dropped tokens for a merge to pass in one step.
 */
function tokenOf(store: number, digest: string, frequency: number): string {
  return `${digest}${frequency}x${store}`;
}

/** A chunk's length in words, and its tokens for the full-text index. */
export function indexTerms(store: number, text: string): { words: number; terms: string } {
  const words = wordsOf(text);
  const counts = new Map<string, number>();
  for (const word of words) {
    const digest = digestOf(word);
    counts.set(digest, (counts.get(digest) ?? 0) + 1);
  }
  const tokens = [...counts].map(([digest, count]) =>
    tokenOf(store, digest, FREQUENCIES.findLast((each) => each <= count) ?? 1),
  );
  return { words: words.length, terms: tokens.join(" ") };
}

/** How many terms a query has, and every token under which these stores may have one. */
export function queryTerms(stores: number[], query: string): { count: number; lookups: Lookup[] } {
  const words = wordsOf(query);
  const telling = words.filter((word) => !STOP_WORDS.has(word));
  const distinct = new Set((telling.length > 0 ? telling : words).map(digestOf));
  const terms = [...distinct].slice(0, MAX_QUERY_TERMS);

  const lookups = terms.flatMap((digest, term) =>
    stores.flatMap((store) =>
      FREQUENCIES.map((frequency): Lookup => [tokenOf(store, digest, frequency), term, frequency]),
    ),
  );
  return { count: terms.length, lookups };
}
