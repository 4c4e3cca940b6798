import ranks from "gpt-tokenizer/bpeRanks/o200k_base";
import { encode } from "gpt-tokenizer/encoding/o200k_harmony";
import type { WrittenIds } from "../encoding/notation.ts";
import { type Order, PromptEncoder } from "../encoding/prompt-encoder.ts";
import { packTokens, type Vocabulary } from "../encoding/vocabulary.ts";
import { MARKERS, VOCABULARY_SIZE } from "./markers.ts";
import { renderPrompt } from "./render-prompt.ts";
import type { Transcript } from "./render-transcript.ts";

/** With no marker allowed and none disallowed, their spellings are ordinary text. */
const AS_TEXT = { disallowedSpecial: new Set<string>() };

const encoder = new PromptEncoder((text) => encode(text, AS_TEXT));

export function render(transcript: Transcript, order: Order): Promise<WrittenIds> {
  return encoder.encode(renderPrompt(transcript), order);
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
