import type { TokenId } from "./script.ts";

/** A byte-level BPE vocabulary, as GGUF stores it. A token's id is its index. */
export interface Vocabulary {
  tokens: Token[];
  merges: string[];
  /** The name llama.cpp has for the rule that splits text before merging. */
  preTokenizer: string;
}

export interface Token {
  spelling: string;
  type: number;
}

export const TOKEN_TYPE = { normal: 1, control: 3, userDefined: 4 };

/** Byte-level BPE spells a printable byte as itself, and the others from U+0100 upwards. */
function listByteSpellings(): string[] {
  let nextSubstitute = 0x100;
  return Array.from({ length: 256 }, (_, byte) => {
    const isPrintable = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte !== 0xad);
    return String.fromCodePoint(isPrintable ? byte : nextSubstitute++);
  });
}

const BYTE_SPELLINGS = listByteSpellings();

export function spell(text: string | Uint8Array): string {
  let spelling = "";
  for (const byte of typeof text === "string" ? Buffer.from(text) : text) {
    spelling += BYTE_SPELLINGS[byte];
  }
  return spelling;
}

/** A vocabulary of the 256 bytes, to which a script adds what it needs. */
export class ByteVocabulary implements Vocabulary {
  readonly tokens = BYTE_SPELLINGS.map((spelling) => ({ spelling, type: TOKEN_TYPE.normal }));
  readonly merges: string[] = [];
  readonly preTokenizer = "qwen2";

  constructor() {
    // llama.cpp refuses a vocabulary that has no merge at all.
    this.merges.push("a b");
    this.addWord("ab");
  }

  /** The token of one ASCII character. */
  character(character: string): TokenId {
    return character.charCodeAt(0);
  }

  /** No merge leads to a word, so only the model writes it: the same text in a prompt is bytes. */
  addWord(text: string | Uint8Array): TokenId {
    return this.add({ spelling: spell(text), type: TOKEN_TYPE.normal });
  }

  addWords(...texts: (string | Uint8Array)[]): TokenId[] {
    return texts.map((text) => this.addWord(text));
  }

  /** A tag is one token in a prompt too, and shows in the model's text. */
  addTag(spelling: string): TokenId {
    return this.add({ spelling, type: TOKEN_TYPE.userDefined });
  }

  /** A control token is one token in a prompt too, and is left out of the model's text. */
  addControl(spelling: string): TokenId {
    return this.add({ spelling, type: TOKEN_TYPE.control });
  }

  private add(token: Token): TokenId {
    return this.tokens.push(token) - 1;
  }
}
