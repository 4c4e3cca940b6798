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

  const signedTexts = kept.map(({ part }) => part).filter(isAnswerText);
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
 * piece is no longer in the text, its signature is left out.
 */
function withSignedTexts(rendered: GeminiPart[], signed: GeminiPart[]): GeminiPart[] {
  const done: GeminiPart[] = [];
  const rest = [...rendered];

  for (const part of signed) {
    const piece = part.text ?? "";
    const index = rest.findIndex(({ text }) => text?.includes(piece));
    const whole = rest[index]?.text;
    if (whole === undefined) continue;

    const start = whole.indexOf(piece);
    const [before, after] = [whole.slice(0, start), whole.slice(start + piece.length)];
    done.push(
      ...rest.splice(0, index + 1).slice(0, -1),
      ...(before ? [{ text: before }] : []),
      part,
    );
    if (after) rest.unshift({ text: after });
  }
  return [...done, ...rest];
}
