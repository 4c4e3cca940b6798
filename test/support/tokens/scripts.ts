import { StringDecoder } from "node:string_decoder";

/**
 * What a mock engine does for one generation. A string or an array of ids stands for `{ says }`,
 * and a function of the generation for the script that it returns.
 *
 * - `says`: text, with markers by their spelling, or ids; or a function of the generation.
 * - `finish`: "stop", "length", another reason, "error" (in mid-stream) or "none" (the stream just ends).
 * - `refusal`: the message with which it refuses, before any token, and `status` if that is not 400.
 * - `perChunk`: how many tokens go in one message.
 * - `pause`: `{ after, until }`, a promise to wait for after so many tokens.
 */
export async function play(given, generation, tokenizer, wire) {
  if (typeof given === "function")
    return play(await given(generation), generation, tokenizer, wire);

  const script = typeof given === "object" && !Array.isArray(given) ? given : { says: given };
  const { finish = "stop", refusal, status = 400, perChunk = 1, pause } = script;
  if (refusal) return wire.refuse(refusal, status);

  const says = typeof script.says === "function" ? await script.says(generation) : script.says;
  const ids = typeof says === "string" ? tokenizer.encode(says) : (says ?? []);
  const decoder = new StringDecoder("utf8");

  for (let at = 0; at < ids.length; at += perChunk) {
    if (at === pause?.after) await pause.until;
    if (generation.isAborted) return;

    const fresh = ids.slice(at, at + perChunk);
    const text = decoder.write(Buffer.concat(fresh.map(tokenizer.bytesOf)));
    const isInsideCharacter = decoder.lastNeed > 0;
    generation.sent = at + fresh.length;
    const chunk = { fresh, text, isInsideCharacter, count: generation.sent, ids };
    // The engines state an ordinary finish together with the last token.
    const isFinal = chunk.count === ids.length && pause?.after !== ids.length;
    await wire.tokens(isFinal && /^(stop|length)$/.test(finish) ? { ...chunk, finish } : chunk);
  }

  if (ids.length === pause?.after) await pause.until;
  if (finish === "error") wire.fail("The GPU fell off the bus.");
  else if (finish === "none") wire.hangUp();
  else wire.finish(finish, ids);
}

/** A pause after so many tokens, which lasts until the test calls `release`. */
export function pauseAfter(after) {
  const pause = { after };
  pause.until = new Promise((resolve) => {
    pause.release = resolve;
  });
  return pause;
}

/** Every mock says that this many of the prompt's tokens were in its cache. */
export const CACHED_TOKENS = 3;
