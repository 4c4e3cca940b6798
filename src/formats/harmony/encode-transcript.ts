import { LRUCache } from "lru-cache";
import { EncoderThread } from "../encoding/encoder-thread.ts";
import { joinIds, type Notation, type WrittenIds } from "../encoding/notation.ts";
import type { Order } from "../encoding/prompt-encoder.ts";
import type { HarmonyMessage, Transcript } from "./render-transcript.ts";

const CACHE_BYTES = 64 * 1024 * 1024;
const ENTRY_OVERHEAD = 800;
const SAMPLE_LENGTH = 32;

const known = new LRUCache<string, { text: string; ids: WrittenIds }>({
  maxSize: CACHE_BYTES,
  sizeCalculation: ({ text, ids }, key) =>
    2 * (text.length + key.length) + ids.bytes.length + ENTRY_OVERHEAD,
});

/** Sends the encoding thread only the messages that are new, so that a chain is not copied again. */
export async function encodeTranscript(transcript: Transcript, order: Order): Promise<WrittenIds> {
  const messages = transcript.history.map((message) => {
    const key = keyOf(message, order.notation);
    const entry = known.get(key);
    return { message, key, ids: entry?.text === message.text ? entry.ids : undefined };
  });

  const fresh = messages.filter(({ ids }) => !ids);
  const history = fresh.map(({ message }) => message);
  const encoded = await EncoderThread.current.run((jobs) =>
    jobs.renderHarmony({ ...transcript, history }, order),
  );
  if ("excess" in encoded) return encoded.excess;

  for (const [at, each] of fresh.entries()) {
    const ids = encoded.history[at];
    each.ids = ids;
    if (ids) known.set(each.key, { text: each.message.text, ids });
  }
  return joinIds([encoded.preface, ...messages.flatMap(({ ids }) => ids ?? []), encoded.opening]);
}

/** Has only samples of the text: comparing a long string is much cheaper than hashing it. */
function keyOf({ author, recipient, channel, text }: HarmonyMessage, notation: Notation): string {
  const starts = [0, text.length >> 1, Math.max(0, text.length - SAMPLE_LENGTH)];
  const samples = starts.map((start) => text.slice(start, start + SAMPLE_LENGTH));
  return JSON.stringify([notation, author, recipient, channel, text.length, samples]);
}
