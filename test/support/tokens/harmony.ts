import ranks from "gpt-tokenizer/bpeRanks/o200k_base";
import { encode } from "gpt-tokenizer/encoding/o200k_harmony";

const IDS = {
  "<|endoftext|>": 199_999,
  "<|return|>": 200_002,
  "<|constrain|>": 200_003,
  "<|channel|>": 200_005,
  "<|start|>": 200_006,
  "<|end|>": 200_007,
  "<|message|>": 200_008,
  "<|call|>": 200_012,
};
const SPELLINGS = new Map(Object.entries(IDS).map(([text, id]) => [id, text]));

/** The tokenizer of gpt-oss, for a mock engine. `encode` takes the spelling of a marker as one. */
export const harmonyTokenizer = {
  encode: (text) => text.split(/(<\|[a-z]+\|>)/).flatMap((part) => IDS[part] ?? plainIds(part)),
  bytesOf: (id) => Buffer.from(ranks[id] ?? SPELLINGS.get(id) ?? ""),
};

/** The ids of text in which nothing is a marker. */
export const plainIds = (text) => encode(text, { disallowedSpecial: new Set() });

const NEXT = "<|end|><|start|>assistant";

export const analysis = (text) => `<|channel|>analysis<|message|>${text}${NEXT}`;
export const preamble = (text) => `<|channel|>commentary<|message|>${text}${NEXT}`;
export const final = (text) => `<|channel|>final<|message|>${text}<|return|>`;
export const callTo = (name, args) =>
  `<|channel|>commentary to=functions.${name} <|constrain|>json<|message|>${args}<|call|>`;
