import { type CallSink, MAX_NAME_LENGTH } from "./call-reader.ts";
import type { LiteralInput, Parsing } from "./literal-input.ts";
import { PYTHON_WORDS } from "./typed-arguments.ts";

export type Emit = (json: string) => void;

/** What differs between notations whose values are literals that look much like JSON. */
export interface LiteralDialect {
  /** The characters that begin a string. */
  quotes: string[];
  /** The letter before the quote of a string in which a backslash is no escape. */
  rawPrefix?: string;
  /** Reads a string from its first character on, and emits its text, escaped for JSON. */
  readString(input: LiteralInput, emit: Emit, refuse: () => never): Parsing;
  /** A sticky pattern for the characters of a key that has no quotes. */
  bareKey: RegExp;
}

/** A generator resumes through every level, so this bounds the work for each piece of text. */
const MAX_DEPTH = 64;

const WORD = /[\w.+-]*/y;
/** Matches a decimal number as Python writes it, such as `+1`, `.5`, `5.` or `1_000`. */
const DECIMAL = /^\+?(-?)(?=\.?\d)(\d*)(?:\.(\d*))?([eE].*)?$/;
const JSON_SCALAR = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;

/** Reads the arguments of one call, whose values are literals, and writes the call with JSON. */
export class LiteralArguments {
  readonly #sink: CallSink;
  readonly #input: LiteralInput;
  readonly #dialect: LiteralDialect;
  readonly #name: string;
  readonly #emit: Emit;
  readonly #close: () => void;

  constructor(sink: CallSink, input: LiteralInput, dialect: LiteralDialect, name: string) {
    this.#sink = sink;
    this.#input = input;
    this.#dialect = dialect;
    this.#name = name;
    const writer = sink.openCall(name);
    this.#emit = (json) => writer.write(json);
    this.#close = () => writer.close();
  }

  /** Reads from after the opening bracket. `assign` stands between a key and its value. */
  *read(assign: string, closer: string): Parsing {
    yield* this.#readMembers(assign, closer, 0);
    this.#close();
  }

  *#readMembers(assign: string, closer: string, depth: number): Parsing {
    const keys = new Set<string>();
    this.#emit("{");
    while (yield* this.#hasAnother(closer, keys.size)) {
      const key = yield* this.#readKey();
      if (keys.has(key) || !(yield* this.#input.accept(assign))) this.#refuse();
      keys.add(key);
      this.#emit(`"${key}": `);
      yield* this.#readValue(depth);
    }
    this.#emit("}");
  }

  *#readItems(closer: string, depth: number): Parsing {
    this.#emit("[");
    for (let count = 0; yield* this.#hasAnother(closer, count); count++) {
      yield* this.#readValue(depth);
      // One value in parentheses is a tuple only with a comma.
      const isGrouping = closer === ")" && count === 0;
      if (isGrouping && (yield* this.#input.peekVisible()) !== ",") this.#refuse();
    }
    this.#emit("]");
  }

  /** Reads what follows the first `count` entries of a collection. A last comma is allowed. */
  *#hasAnother(closer: string, count: number): Parsing<boolean> {
    const isSeparated = count === 0 || (yield* this.#input.accept(","));
    if (yield* this.#input.accept(closer)) return false;
    if (!isSeparated) this.#refuse();
    if (count > 0) this.#emit(", ");
    return true;
  }

  /** Returns the key, escaped for JSON. */
  *#readKey(): Parsing<string> {
    const { quotes, bareKey } = this.#dialect;
    if (!quotes.includes(yield* this.#input.peekVisible())) {
      const key = (yield* this.#input.take(bareKey, MAX_NAME_LENGTH)).trimEnd();
      return key || this.#refuse();
    }
    const pieces: string[] = [];
    yield* this.#readString((piece) => pieces.push(piece));
    return pieces.join("");
  }

  *#readValue(depth: number): Parsing {
    const first = yield* this.#input.peekVisible();
    if (depth >= MAX_DEPTH) this.#refuse();

    if (this.#dialect.quotes.includes(first) || first === this.#dialect.rawPrefix) {
      this.#emit('"');
      yield* this.#readString(this.#emit);
      this.#emit('"');
    } else if (first === "{" || first === "[" || first === "(") {
      yield* this.#input.next();
      if (first === "{") yield* this.#readMembers(":", "}", depth + 1);
      else yield* this.#readItems(first === "[" ? "]" : ")", depth + 1);
    } else {
      const word = yield* this.#input.take(WORD, MAX_NAME_LENGTH);
      const json = PYTHON_WORDS.get(word) ?? asJsonNumber(word);
      this.#emit(JSON_SCALAR.test(json) ? json : this.#refuse());
    }
  }

  #readString(emit: Emit): Parsing {
    return this.#dialect.readString(this.#input, emit, () => this.#refuse());
  }

  #refuse(): never {
    return this.#sink.refuse(`${this.#name} with arguments that are not plain values`);
  }
}

/** Rewrites a decimal number in JSON's form without rounding it. Any other word stays as it is. */
function asJsonNumber(word: string): string {
  const match = DECIMAL.exec(word.replace(/(?<=\d)_(?=\d)/g, ""));
  if (!match) return word;
  const [, sign, whole, fraction, exponent = ""] = match;
  return `${sign}${whole || "0"}${fraction === undefined ? "" : `.${fraction || "0"}`}${exponent}`;
}
