import * as z from "zod";
import { jsonObject } from "../../base/zod-schemas.ts";
import type { Entry } from "../../turn/history/entry.ts";
import type { GeminiPart } from "./content.ts";

// A call's signature is stored with the call. Any other part that Gemini wants back is kept in the
// state of a reasoning item, because most clients return a message without its id or its state.

/** A signed text or thought, or a part of a tool that Google ran. This is a stored format. */
const keptPart = z.object({
  /** Where the part stood: before all text and calls, after some text, or after a call. */
  place: z.enum(["start", "after_text", "after_calls"]),
  /** How much of the reply's text came before the part. */
  offset: z.int(),
  part: z.object({
    text: z.string().optional(),
    thought: z.boolean().optional(),
    thoughtSignature: z.string().optional(),
    toolCall: jsonObject.optional(),
    toolResponse: jsonObject.optional(),
    executableCode: jsonObject.optional(),
    codeExecutionResult: jsonObject.optional(),
  }),
});

const keptParts = z.array(keptPart).catch([]);

export type KeptPart = z.output<typeof keptPart>;

/** Puts the parts that a reply's entries have kept back among its texts and calls. */
export function withKeptParts(rendered: GeminiPart[], entries: Entry[]): GeminiPart[] {
  const kept = entries.flatMap(({ native }) =>
    native?.opaque?.keptParts ? keptParts.parse(native.opaque.keptParts) : [],
  );
  if (kept.length === 0) return rendered;

  const signedTexts = kept.filter(({ part }) => isAnswerText(part));
  const parts = withSignedTexts(rendered, signedTexts);
  const at = (wanted: KeptPart["place"]) =>
    kept.flatMap(({ place, part }) => (place === wanted && !isAnswerText(part) ? part : []));

  const firstCall = parts.findIndex((part) => part.functionCall);
  const calls = firstCall === -1 ? [] : parts.splice(firstCall);
  return [...at("start"), ...parts, ...at("after_text"), ...calls, ...at("after_calls")];
}

function isAnswerText({ text, thought }: GeminiPart): boolean {
  return Boolean(text) && !thought;
}

/**
 * Splits the texts so that each signed piece is a part of its own again, as Google demands. If a
 * piece is no longer in its place, its signature is left out.
 */
function withSignedTexts(rendered: GeminiPart[], signed: KeptPart[]): GeminiPart[] {
  const byOffset = new Map(signed.map(({ offset, part }) => [offset, part]));
  const pending = [...byOffset].sort(([one], [other]) => other - one);
  let base = 0;

  return rendered.flatMap((whole) => {
    const { text } = whole;
    if (text === undefined) return whole;
    const pieces: GeminiPart[] = [];
    let done = 0;

    for (let next = pending.at(-1); next && next[0] < base + text.length; next = pending.at(-1)) {
      pending.pop();
      const [start, part] = [next[0] - base, next[1]];
      const piece = part.text ?? "";
      if (start < done || !text.startsWith(piece, start)) continue;
      pieces.push({ text: text.slice(done, start) }, part);
      done = start + piece.length;
    }
    base += text.length;
    return [...pieces, { text: text.slice(done) }].filter((piece) => piece.text !== "");
  });
}
