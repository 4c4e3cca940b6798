import { LRUCache } from "lru-cache";
import { EncoderThread } from "../encoding/encoder-thread.ts";
import { joinIds, type Notation, type SerializedIds } from "../encoding/notation.ts";
import type { EncodeOptions } from "../encoding/prompt-encoder.ts";
import type { HarmonyMessage, Transcript } from "./render-transcript.ts";

const CACHE_BYTES = 64 * 1024 * 1024;
const ENTRY_OVERHEAD = 800;
const SAMPLE_LENGTH = 32;

const cache = new LRUCache<string, { text: string; ids: SerializedIds }>({
  maxSize: CACHE_BYTES,
  sizeCalculation: ({ text, ids }, key) =>
    2 * (text.length + key.length) + ids.bytes.length + ENTRY_OVERHEAD,
});

/**
 * Encodes a transcript. Messages that were encoded before come from a cache, so that a long
 * conversation is not copied to the encoder thread again in every turn.
 */
export async function encodeTranscript(
  transcript: Transcript,
  options: EncodeOptions,
): Promise<SerializedIds> {
  const messages = transcript.history.map((message) => {
    const key = keyOf(message, options.notation);
    const entry = cache.get(key);
    return { message, key, ids: entry?.text === message.text ? entry.ids : undefined };
  });

  const fresh = messages.filter(({ ids }) => !ids);
  const history = fresh.map(({ message }) => message);
  const prompt = { ...transcript, history };
  const encoded = await EncoderThread.forPrompt(prompt).run((jobs) =>
    jobs.renderHarmony(prompt, options),
  );
  if ("excess" in encoded) return encoded.excess;

  for (const [at, each] of fresh.entries()) {
    const ids = encoded.history[at];
    each.ids = ids;
    if (ids) cache.set(each.key, { text: each.message.text, ids });
  }
  return joinIds([encoded.preface, ...messages.flatMap(({ ids }) => ids ?? []), encoded.opening]);
}

/**
 * Returns a message's cache key, which holds only samples of the text. The caller compares the
 * whole text on a hit, which is much cheaper than hashing it.
 */
function keyOf({ author, recipient, channel, text }: HarmonyMessage, notation: Notation): string {
  const starts = [0, text.length >> 1, Math.max(0, text.length - SAMPLE_LENGTH)];
  const samples = starts.map((start) => text.slice(start, start + SAMPLE_LENGTH));
  return JSON.stringify([notation, author, recipient, channel, text.length, samples]);
}
