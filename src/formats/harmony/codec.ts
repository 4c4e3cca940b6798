import ranks from "gpt-tokenizer/bpeRanks/o200k_base";
import { encode } from "gpt-tokenizer/encoding/o200k_harmony";
import { joinIds, type SerializedIds } from "../encoding/notation.ts";
import { type EncodeOptions, PromptEncoder } from "../encoding/prompt-encoder.ts";
import { type Piece, packTokens, type Vocabulary } from "../encoding/vocabulary.ts";
import { MARKERS, VOCABULARY_SIZE } from "./markers.ts";
import { developerText } from "./render-preface.ts";
import type { HarmonyMessage, Transcript } from "./render-transcript.ts";

/** With no special token allowed or disallowed, the library encodes them all as ordinary text. */
const AS_TEXT = { disallowedSpecial: new Set<string>() };

const encoder = new PromptEncoder((text) => encode(text, AS_TEXT));

type EncodedTranscript =
  | { preface: SerializedIds; history: SerializedIds[]; opening: SerializedIds }
  /**
   * The prompt has more than `maxTokens` tokens. These are its first ones, and the rest was not
   * encoded.
   */
  | { excess: SerializedIds };

export async function render(
  transcript: Transcript,
  options: EncodeOptions,
): Promise<EncodedTranscript> {
  const preface = await encoder.encode(prefaceOf(transcript), options);
  const history: SerializedIds[] = [];
  let room = options.maxTokens - preface.count;

  for (const message of transcript.history) {
    if (room < 0) break;
    const ids = await encoder.encode(piecesOf(message), { ...options, maxTokens: room });
    history.push(ids);
    room -= ids.count;
  }
  if (room < 0) return { excess: joinIds([preface, ...history]) };
  return { preface, history, opening: await encoder.encode(openingOf(transcript), options) };
}

export function loadVocabulary(): Vocabulary {
  const markers = new Map<number, string>();
  for (let id = ranks.length; id < VOCABULARY_SIZE; id++) markers.set(id, `<|reserved_${id}|>`);
  for (const { id, text } of Object.values(MARKERS)) markers.set(id, text);

  const tokens = ranks.map((token) =>
    typeof token === "string" ? Buffer.from(token) : Uint8Array.from(token),
  );
  return { ...packTokens(tokens), markers, prefixesSpace: false };
}

/** Returns the end of the prompt, which opens the assistant's next message. */
function openingOf({ prefill }: Transcript): Piece[] {
  const answer = prefill ? [MARKERS.channel, "final", MARKERS.message, prefill] : [];
  return [MARKERS.start, "assistant", ...answer];
}

/** Returns the system and developer messages that come before the history. */
function prefaceOf({ system, developer }: Transcript): Piece[] {
  const text = developerText(developer);
  return [
    ...piecesOf({ author: "system", text: system }),
    ...(text ? piecesOf({ author: "developer", text }) : []),
  ];
}

/**
 * Renders one message. Adjacent texts must not be joined, because the reference library encodes
 * each separately, and joining them would change the tokens.
 */
function piecesOf({ author, recipient, channel, text }: HarmonyMessage): Piece[] {
  const isToolCall = author === "assistant" && recipient !== undefined;
  return [
    MARKERS.start,
    author,
    ...(recipient ? [` to=${recipient}`] : []),
    ...(channel ? [MARKERS.channel, channel] : []),
    ...(isToolCall ? [" ", MARKERS.constrain, "json"] : []),
    MARKERS.message,
    text,
    isToolCall ? MARKERS.call : MARKERS.end,
  ];
}
