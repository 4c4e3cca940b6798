import { type CallSink, MAX_NAME_LENGTH } from "./call-reader.ts";
import { escapeString } from "./json-value.ts";
import { LiteralArguments, type LiteralDialect } from "./literal-arguments.ts";
import { LiteralInput, type Parsing, QUOTE_TAG } from "./literal-input.ts";
import type { CallBody, Notation } from "./tagged-calls.ts";

const PREFIX = "call:";

/** `call:f{key:<|"|>value<|"|>,count:3}`. Strings stand between quote tags, and have no escapes. */
export const GEMMA: Notation = {
  prefixes: [PREFIX],
  quote: '<|"|>',
  openBody: (sink) => new GemmaCall(sink),
};

const DIALECT: LiteralDialect = {
  quotes: [QUOTE_TAG],
  bareKey: /[^:,{}[\]"\\\p{Cc}]*/uy,
  *readString(input, emit) {
    yield* input.next();
    input.isInString = true;
    yield* input.stream(/.*/sy, (text) => emit(escapeString(text)));
    input.isInString = false;
    yield* input.next();
  },
};

class GemmaCall implements CallBody {
  isDone = false;
  readonly #sink: CallSink;
  readonly #input = new LiteralInput();
  readonly #parsing = this.#readCall();

  constructor(sink: CallSink) {
    this.#sink = sink;
  }

  get isInString(): boolean {
    return this.#input.isInString;
  }

  write(text: string, isQuote = false): string {
    if (this.isDone) return text;
    this.#input.push(text, isQuote);
    this.isDone = this.#parsing.next().done ?? false;
    return this.#input.rest;
  }

  end(wasCut: boolean): void {
    if (!this.isDone && !wasCut) this.#sink.refuse(`${PREFIX} without its end`);
  }

  *#readCall(): Parsing {
    const input = this.#input;
    for (const character of PREFIX) {
      if (!(yield* input.accept(character))) this.#sink.refuse(input.rest);
    }
    const name = yield* input.take(/[\w.-]*/y, MAX_NAME_LENGTH);
    if (!(yield* input.accept("{"))) this.#sink.refuse(PREFIX + name);
    yield* new LiteralArguments(this.#sink, input, DIALECT, name).read(":", "}");
  }
}
