import { countTokens } from "gpt-tokenizer/encoding/cl100k_base";

export interface ChunkOptions {
  /** At least 100. */
  maxTokens: number;
  /** At most half of `maxTokens`. */
  overlapTokens: number;
}

export interface Span {
  start: number;
  end: number;
}

/** A character as a reader sees it: a flag, a letter with its accents, or a sequence of emoji. */
const CHARACTER = String.raw`(?:\p{RI}{2}|\S)(?:[\p{M}\p{Emoji_Modifier}\u{e0020}-\u{e007f}]|\u200d\S?){0,8}`;
/** A word with the space before it. Longer runs are cut, which keeps each count of tokens cheap. */
const WORDS = new RegExp(String.raw`\s{0,32}(?:${CHARACTER}){1,32}|\s{1,32}`, "gu");
const CHARACTERS = new RegExp(String.raw`${CHARACTER}|\s+`, "gu");

/** A chunk may end inside a word of more tokens, as it must in a script that has no spaces. */
const MAX_WORD_TOKENS = 24;
/** A longer run nearly always has more tokens than that, and counting them would be slow. */
const MAX_WORD_BYTES = 72;
const MAX_KNOWN_WORDS = 100_000;

/** A marker such as `<|endoftext|>` in a document is ordinary text. */
const AS_TEXT = { disallowedSpecial: new Set<string>() };

/**
 * Finds the chunks of a text in one pass. A chunk ends between words, and the next one begins with
 * its last words. Tokens are counted word by word, with the tokenizer of OpenAI's embedding models.
 */
export function chunkSpans(text: string, { maxTokens, overlapTokens }: ChunkOptions): Span[] {
  const spans: Span[] = [];
  let words: Word[] = [];
  let tokens = 0;

  function endChunk(): void {
    const start = words[0]?.start ?? 0;
    const chunk = text.slice(start, words.at(-1)?.end ?? 0);
    const span = {
      start: start + chunk.length - chunk.trimStart().length,
      end: start + chunk.trimEnd().length,
    };
    // A chunk that adds only white space to the one before it would say nothing new.
    if (span.start < span.end && span.end !== spans.at(-1)?.end) spans.push(span);
  }

  for (const word of wordsOf(text)) {
    if (tokens + word.tokens > maxTokens) {
      endChunk();
      const kept = Math.min(overlapTokens, maxTokens - word.tokens);
      let dropped = 0;
      while (tokens > kept && dropped < words.length) tokens -= words[dropped++]?.tokens ?? 0;
      words = words.slice(dropped);
    }
    words.push(word);
    tokens += word.tokens;
  }
  endChunk();
  return spans;
}

interface Word extends Span {
  tokens: number;
}

function* wordsOf(text: string): Generator<Word> {
  const known = new Map<string, number>();

  function measure(word: string, start: number): Word {
    if (known.size === MAX_KNOWN_WORDS) known.clear();
    const tokens = known.get(word) ?? countTokens(word, AS_TEXT);
    known.set(word, tokens);
    return { start, end: start + word.length, tokens };
  }

  for (const { 0: found, index } of text.matchAll(WORDS)) {
    const word = Buffer.byteLength(found) > MAX_WORD_BYTES ? undefined : measure(found, index);
    if (word && word.tokens <= MAX_WORD_TOKENS) yield word;
    else for (const each of found.matchAll(CHARACTERS)) yield measure(each[0], index + each.index);
  }
}
