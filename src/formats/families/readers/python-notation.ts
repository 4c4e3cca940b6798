import { type CallSink, MAX_NAME_LENGTH } from "./call-reader.ts";
import { JsonCalls } from "./json-calls.ts";
import { escapeString } from "./json-value.ts";
import { type Emit, LiteralArguments, type LiteralDialect } from "./literal-arguments.ts";
import { LiteralInput, type Parsing } from "./literal-input.ts";
import type { CallBody, Notation } from "./tagged-calls.ts";

/**
 * A Python list of calls with keyword arguments: `[f(key="value"), g()]`. The same models write
 * JSON calls when their prompt asks for that, so those are read too.
 */
export const PYTHON: Notation = {
  prefixes: ["["],
  openBody: (sink, isAnnounced) => new PythonCalls(sink, isAnnounced),
};

const QUOTES = ['"', "'"];
const RAW_PREFIX = "r";
const DIALECT: LiteralDialect = {
  quotes: QUOTES,
  rawPrefix: RAW_PREFIX,
  readString,
  bareKey: /[\p{L}\p{N}_.$-]*/uy,
};

const NAME = /[\w.-]*/y;

class PythonCalls implements CallBody {
  readonly #sink: CallSink;
  readonly #isAnnounced: boolean;
  readonly #input = new LiteralInput();
  readonly #parsing = this.#readList();
  #isParsed = false;
  #json: JsonCalls | undefined;
  /** The text before the first call's arguments. It is undefined once they have begun. */
  #head: string | undefined = "";

  constructor(sink: CallSink, isAnnounced: boolean) {
    this.#sink = sink;
    this.#isAnnounced = isAnnounced;
  }

  get isDone(): boolean {
    return this.#json?.isDone ?? this.#isParsed;
  }

  get isInString(): boolean {
    return (this.#json ?? this.#input).isInString;
  }

  write(text: string): string {
    if (this.#isParsed) return this.#json?.write(text) ?? text;
    this.#input.push(text, false);
    this.#isParsed = this.#parsing.next().done ?? false;
    return this.#isParsed ? this.write(this.#input.rest) : "";
  }

  end(wasCut: boolean): void {
    this.#json?.end(wasCut);
    if (this.#isParsed) return;
    this.#isParsed = true;
    if (!wasCut || (this.#head !== undefined && !this.#isAnnounced)) this.#giveUp();
  }

  *#readList(): Parsing {
    const input = this.#input;
    const isList = yield* input.accept("[");
    if (isList) yield* this.#readHead(/\s*/y, "[");

    if ((yield* input.peek()) === "{" && (this.#isAnnounced || !isList)) {
      const takesList = this.#isAnnounced;
      this.#json = new JsonCalls(this.#sink, { takesList, isUnannounced: !this.#isAnnounced });
      this.#json.write(this.#head ?? "");
      return;
    }
    if (!isList && !this.#isAnnounced) return;

    do {
      if (!(yield* this.#readCall())) return this.#giveUp();
    } while (isList && (yield* input.accept(",")) && (yield* input.peekVisible()) !== "]");
    if (isList && !(yield* input.accept("]"))) this.#giveUp();
  }

  /** Returns false if no call begins here. */
  *#readCall(): Parsing<boolean> {
    const name = yield* this.#readHead(NAME);
    const mayBeText = this.#head !== undefined && !this.#isAnnounced;
    if ((yield* this.#input.peek()) !== "(" || (mayBeText && !this.#sink.findTool(name))) {
      return false;
    }
    this.#head = undefined;
    yield* this.#input.next();
    yield* new LiteralArguments(this.#sink, this.#input, DIALECT, name).read("=", ")");
    return true;
  }

  /** Returns a run of characters, and keeps it for the case that the text is no call. */
  *#readHead(run: RegExp, before = ""): Parsing<string> {
    let text = "";
    const keep = (piece: string) => {
      text += piece;
      if (this.#head !== undefined) this.#head += piece;
    };
    keep(before);
    yield* this.#input.stream(run, keep, MAX_NAME_LENGTH);
    return text;
  }

  #giveUp(): void {
    if (this.#isAnnounced || this.#head === undefined) {
      this.#sink.refuse(this.#head ?? "a list of Python calls that is not whole");
    }
    this.#sink.writeText(this.#head);
  }
}

const ESCAPES = new Map(
  Object.entries({ n: "\n", r: "\r", t: "\t", b: "\b", f: "\f", v: "\v", a: "\x07", "\n": "" }),
);
/** The number of hexadecimal digits after each letter that begins a character's code. */
const CODE_LENGTHS = new Map(Object.entries({ x: 2, u: 4, U: 8 }));
const MAX_CODE_POINT = 0x10ffff;

/** Reads a string in one or three quotes. Templates write raw line breaks in either kind. */
function* readString(input: LiteralInput, emit: Emit, refuse: () => never): Parsing {
  const isRaw = yield* input.accept(RAW_PREFIX);
  const quote = yield* input.peek();
  if (!QUOTES.includes(quote)) refuse();
  const quotes = quote === '"' ? /"*/y : /'*/y;
  const plain = quote === '"' ? /[^"\\]*/y : /[^'\\]*/y;

  input.isInString = true;
  const delimiter = yield* input.take(quotes, 3);
  let isOpen = delimiter.length !== 2;
  while (isOpen) {
    yield* input.stream(plain, (text) => emit(escapeString(text)));
    if ((yield* input.peek()) === "\\") {
      // Even in a raw string, the character after a backslash does not end the string.
      const text = isRaw ? yield* input.take(/.{0,2}/sy, 2) : yield* readEscape(input, refuse);
      // `JSON.stringify` keeps half of a surrogate pair as an escape.
      emit(JSON.stringify(text).slice(1, -1));
    } else {
      const run = yield* input.take(quotes, delimiter.length);
      isOpen = run !== delimiter;
      if (isOpen) emit(escapeString(run));
    }
  }
  input.isInString = false;
}

function* readEscape(input: LiteralInput, refuse: () => never): Parsing<string> {
  yield* input.next();
  const octal = yield* input.take(/[0-7]*/y, 3);
  if (octal) return String.fromCharCode(Number.parseInt(octal, 8));

  const letter = yield* input.next();
  const length = CODE_LENGTHS.get(letter);
  if (length) {
    const digits = yield* input.take(/[\da-f]*/iy, length);
    const code = Number.parseInt(digits, 16);
    return digits.length === length && code <= MAX_CODE_POINT
      ? String.fromCodePoint(code)
      : refuse();
  }
  // `\N{…}` names a character, and Python keeps the backslash of an escape that it does not know.
  if (letter === "N") refuse();
  return ESCAPES.get(letter) ?? (`\\"'`.includes(letter) ? letter : `\\${letter}`);
}
