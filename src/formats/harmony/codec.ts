import ranks from "gpt-tokenizer/bpeRanks/o200k_base";
import { encode } from "gpt-tokenizer/encoding/o200k_harmony";
import { joinIds, type WrittenIds } from "../encoding/notation.ts";
import { type Order, PromptEncoder } from "../encoding/prompt-encoder.ts";
import { packTokens, type Vocabulary } from "../encoding/vocabulary.ts";
import { MARKERS, VOCABULARY_SIZE } from "./markers.ts";
import { OPENING, piecesOf, prefaceOf } from "./render-prompt.ts";
import type { Transcript } from "./render-transcript.ts";

/** With no marker allowed and none disallowed, their spellings are ordinary text. */
const AS_TEXT = { disallowedSpecial: new Set<string>() };

const encoder = new PromptEncoder((text) => encode(text, AS_TEXT));

type Encoded =
  | { preface: WrittenIds; history: WrittenIds[]; opening: WrittenIds }
  /** More ids than the order allows. The rest was not encoded. */
  | { excess: WrittenIds };

export async function render(transcript: Transcript, order: Order): Promise<Encoded> {
  const preface = await encoder.encode(prefaceOf(transcript), order);
  const history: WrittenIds[] = [];
  let room = order.maxTokens - preface.count;

  for (const message of transcript.history) {
    if (room < 0) break;
    const ids = await encoder.encode(piecesOf(message), { ...order, maxTokens: room });
    history.push(ids);
    room -= ids.count;
  }
  if (room < 0) return { excess: joinIds([preface, ...history]) };
  return { preface, history, opening: await encoder.encode(OPENING, order) };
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
