import { Tokenizer } from "@huggingface/tokenizers";
import * as z from "zod";
import { decodeText } from "../../base/decode-text.ts";
import { isJsonObject, type JsonObject, parseJson } from "../../base/json.ts";
import { jsonObject } from "../../base/zod-schemas.ts";
import { messageOf } from "../../protocol/errors.ts";
import { packTokens, type Vocabulary } from "../encoding/vocabulary.ts";

const addedToken = z.looseObject({
  id: z.int().min(0),
  content: z.string().min(1),
  special: z.boolean().optional(),
  lstrip: z.boolean().optional(),
  rstrip: z.boolean().optional(),
});

const tokenizerFile = z.looseObject({
  added_tokens: z.array(addedToken).default([]),
  model: z.looseObject({ vocab: jsonObject, merges: z.custom<unknown[]>(Array.isArray) }),
  normalizer: jsonObject.nullable().default(null),
  pre_tokenizer: jsonObject.nullable().default(null),
  decoder: jsonObject.nullable().default(null),
});

export type AddedToken = z.output<typeof addedToken>;

export interface TextTokenizer {
  vocabulary: Vocabulary;
  markers: AddedToken[];
  /** The added tokens that are not markers, and so can be spelt by any text. */
  unmarked: string[];
  /** Encodes plain text. It never returns a marker's id, and adds no leading space. */
  encode(text: string): number[];
  /**
   * Adds the leading space that the tokenizer would add to a text at the start of the prompt
   * (`isFirst`) or after a marker.
   */
  prefixed(text: string, isFirst: boolean): string;
}

/** Opens a `tokenizer.json`, and removes its markers so that no text can be encoded as one. */
export function openTokenizer(
  json: Uint8Array,
  pickMarkers: (added: AddedToken[]) => AddedToken[],
): TextTokenizer {
  const parsed = parseJson(decodeText(json, { name: "tokenizer.json" }));
  if (parsed === undefined) throw new Error("tokenizer.json is not JSON. Download it again.");
  const file = tokenizerFile.safeParse(parsed).data;
  if (!file)
    throw new Error("tokenizer.json is not the file of a BPE tokenizer. Set 'protocol' to chat.");

  const markers = pickMarkers(file.added_tokens);
  const tokens = listTokens(file);
  for (const { content } of markers) delete file.model.vocab[content];

  // SentencePiece adds a space before a text. That is turned off here and done by `prefixed`,
  // because a text is encoded in slices and only the first may get the space.
  const prepend = findStep(file.normalizer, "Prepend");
  const metaspace = findStep(file.pre_tokenizer, "Metaspace");
  const scheme = metaspace && (metaspace.prepend_scheme ?? "always");
  if (prepend) prepend.prepend = "";
  if (metaspace) metaspace.prepend_scheme = "never";

  const markerSet = new Set(markers);
  const added_tokens = file.added_tokens.filter((token) => !markerSet.has(token));
  const tokenizer = buildTokenizer({ ...file, added_tokens, post_processor: null });
  return {
    markers,
    unmarked: added_tokens.map(({ content }) => content),
    vocabulary: {
      ...packTokens(tokens),
      markers: new Map(markers.map(({ id, content }) => [id, content])),
      prefixesSpace: ["Strip", "Metaspace"].some((type) => findStep(file.decoder, type)),
    },
    encode: (text) => tokenizer.encode(text, { add_special_tokens: false }).ids,
    prefixed(text, isFirst) {
      const needsSpace = scheme === "always" || (scheme === "first" && isFirst);
      return prepend || (needsSpace && !text.startsWith(" ")) ? ` ${text}` : text;
    },
  };
}

function buildTokenizer(file: JsonObject): Tokenizer {
  try {
    return new Tokenizer(file, {});
  } catch (error) {
    throw new Error(`tokenizer.json cannot be used: ${messageOf(error)}`);
  }
}

/** Finds a step in a part of the tokenizer, which is one step or a sequence of them. */
function findStep(part: unknown, type: string): JsonObject | undefined {
  if (!isJsonObject(part)) return undefined;
  if (part.type === type) return part;
  const steps = Object.values(part).find(Array.isArray) ?? [];
  return steps.map((step) => findStep(step, type)).find(Boolean);
}

function listTokens({
  model,
  added_tokens,
  decoder,
}: z.output<typeof tokenizerFile>): Uint8Array[] {
  const bytesOf = findStep(decoder, "ByteLevel") ? fromByteLevel : fromSentencePiece;
  const tokens: Uint8Array[] = [];
  for (const [token, id] of Object.entries(model.vocab)) tokens[Number(id)] = bytesOf(token);
  for (const { id, content } of added_tokens) tokens[id] = Buffer.from(content);
  return Array.from(tokens, (token) => token ?? new Uint8Array());
}

/** Byte-level BPE writes a printable byte as itself, and these others in order from U+0100. */
const UNPRINTABLE = Array.from({ length: 256 }, (_, byte) => byte).filter(
  (byte) => byte <= 0x20 || (byte >= 0x7f && byte <= 0xa0) || byte === 0xad,
);

function fromByteLevel(token: string): Uint8Array {
  return Uint8Array.from(token, (character) => {
    const code = character.charCodeAt(0);
    return UNPRINTABLE[code - 0x100] ?? code;
  });
}

function fromSentencePiece(token: string): Uint8Array {
  const byte = /^<0x([\dA-F]{2})>$/.exec(token)?.[1];
  return byte ? Buffer.from(byte, "hex") : Buffer.from(token.replaceAll("▁", " "));
}
