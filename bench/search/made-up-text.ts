import ranks from "gpt-tokenizer/bpeRanks/cl100k_base";
import { countTokens } from "gpt-tokenizer/encoding/cl100k_base";

export const WORDS_PER_CHUNK = 200;

/** Each is one token, so a text has a known number of chunks. The more common words come first. */
const WORDS = ranks.filter(
  (token) => typeof token === "string" && /^ [a-z]{2,}$/.test(token) && countTokens(token) === 1,
);

/** The same numbers from 0 to 1 in every run. */
export function seededRandom(seed: number): () => number {
  let state = (seed % 2_147_483_646) + 1;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/** Words by Zipf's law, as in prose: a few are in nearly every chunk, and most are rare. */
export function madeUpText(words: number, random: () => number): string {
  return Array.from({ length: words }, () => WORDS[Math.floor(WORDS.length ** random()) - 1]).join(
    "",
  );
}
