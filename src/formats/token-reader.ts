import { StringDecoder } from "node:string_decoder";
import { bytesOf, type Vocabulary } from "./encoding/vocabulary.ts";
import type { Parser } from "./format.ts";
import type { Output, ReplyErrors } from "./output.ts";

interface TokenReaderOptions {
  vocabulary: Vocabulary;
  stopIds: number[];
  parser: Parser;
  output: Output;
  errors: ReplyErrors;
  /** The prompt ends inside a text, so a space at the start of the reply is a real one. */
  continuesText?: boolean;
}

/** Turns an engine's tokens into markers and whole characters for a parser, and counts them. */
export class TokenReader {
  tokenCount = 0;
  reasoningCount = 0;
  /** Whether the engine has gone on past a stop token. */
  hasOverrun = false;
  readonly #options: TokenReaderOptions;
  readonly #decoder = new StringDecoder("utf8");
  #text = "";
  #textTokens = 0;
  #length = 0;
  #stopId: number | undefined;

  constructor(options: TokenReaderOptions) {
    this.#options = options;
  }

  /** Whether the reply is complete, even if the engine keeps generating. */
  get isDone(): boolean {
    return this.#stopId !== undefined || this.#options.output.isStopped;
  }

  tokens(ids: number[]): void {
    const { vocabulary, errors } = this.#options;

    for (const id of ids) {
      if (this.#takeSpecial(id, 1)) continue;
      const bytes = bytesOf(vocabulary, id);
      if (!bytes) {
        throw errors.failure(`sent token ${id}, which is not in the tokenizer. Check its format.`);
      }
      this.#addText(this.#decoder.write(bytes), 1);
    }
    this.#passText();
  }

  /** Takes output from an engine that decodes tokens itself: the text of `count` tokens. */
  decodedText(text: string, count: number, lastId: number | undefined): void {
    if (lastId !== undefined && this.#takeSpecial(lastId, count)) return;
    this.#addText(text, count);
    this.#passText();
  }

  end(wasCut: boolean): void {
    // An incomplete UTF-8 sequence is dropped if the token limit cut it off.
    if (!wasCut) this.#text += this.#decoder.end();
    this.#passText();
    this.#options.parser.end(wasCut, this.#stopId);
    this.#options.output.end();
  }

  /** Handles a marker, a stop token or any token after the end. Returns false for ordinary text. */
  #takeSpecial(id: number, count: number): boolean {
    const { vocabulary, stopIds, parser } = this.#options;
    if (this.isDone) {
      this.hasOverrun ||= this.#stopId !== undefined;
      return true;
    }

    const text = vocabulary.markers.get(id);
    const isStop = stopIds.includes(id);
    if (text === undefined && !isStop) return false;

    this.#text += this.#decoder.end();
    this.#passText();
    this.#count(count, text?.length ?? 0);
    if (isStop) this.#stopId = id;
    else if (text !== undefined && !this.isDone) parser.marker({ id, text });
    return true;
  }

  #addText(text: string, count: number): void {
    const { vocabulary, continuesText } = this.#options;
    const isPrefixed = this.tokenCount === 0 && vocabulary.prefixesSpace && !continuesText;
    this.#text += isPrefixed ? text.replace(/^ /, "") : text;
    this.#textTokens += count;
    this.#count(count, text.length);
  }

  #count(tokens: number, length: number): void {
    this.tokenCount += tokens;
    this.#length += length;
    this.#options.errors.checkLimit("upstream_reply_bytes", this.#length);
  }

  #passText(): void {
    if (this.#text === "") return;
    const { parser, output } = this.#options;
    const { reasoningLength } = output;

    if (!output.isStopped) parser.text(this.#text);
    if (output.reasoningLength > reasoningLength) this.reasoningCount += this.#textTokens;
    this.#text = "";
    this.#textTokens = 0;
  }
}
