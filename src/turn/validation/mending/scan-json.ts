import type { Budget } from "../budget.ts";

/** Where a value lies in a JSON text. */
export interface JsonNode {
  start: number;
  end: number;
  /** Where the member begins: at its key in an object, and otherwise at the value. */
  memberStart: number;
  parent: JsonNode | undefined;
  /** The members of an object or an array, in the order of the text. */
  children?: Map<string | number, JsonNode>;
}

export interface Edit {
  start: number;
  end: number;
  text: string;
}

export interface Scan {
  root: JsonNode;
  /** The edits that make the text strict JSON, in the order of the text. */
  edits: Edit[];
  hasDuplicateKeys: boolean;
}

const SPACE = /[ \t\n\r]*/y;
const SCALAR = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null/y;
const PYTHON_LITERAL = /True|False|None/y;
const BARE_KEY = /[A-Za-z_$][\w$]*/y;
// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids these inside a string.
const NOT_PLAIN = /["'\\\x00-\x1f]/g;
/** The escapes that JSON knows, and those that Python and JavaScript read alike in single quotes. */
const ESCAPES = {
  '"': /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y,
  "'": /\\(?:["'\\bfnrt]|u[\da-fA-F]{4})/y,
};

/**
 * Reads the one value at the start of a text, without recursion. Beyond JSON it accepts only syntax
 * that has one reading. Returns undefined if the value is not whole or has any other fault.
 */
export function scanJson(text: string, budget?: Budget): Scan | undefined {
  return new Scanner(text, budget).scan();
}

/** Applies edits that are in the order of the text and do not overlap. */
export function applyEdits(text: string, edits: Edit[]): string {
  let result = "";
  let at = 0;
  for (const edit of edits) {
    result += text.slice(at, edit.start) + edit.text;
    at = edit.end;
  }
  return result + text.slice(at);
}

class Scanner {
  readonly #text: string;
  readonly #budget: Budget | undefined;
  readonly #edits: Edit[] = [];
  #hasDuplicateKeys = false;
  #at = 0;

  constructor(text: string, budget: Budget | undefined) {
    this.#text = text;
    this.#budget = budget;
  }

  scan(): Scan | undefined {
    this.#budget?.spendOnText(this.#text);
    const root = this.#readMember(undefined);
    if (!root) return undefined;

    for (let open = root.children && root; open; ) {
      const closer = this.#text[open.start] === "{" ? "}" : "]";
      if (open.children?.size && this.#peek() !== closer) {
        const comma = this.#at++;
        if (this.#text[comma] !== ",") return undefined;
        if (this.#peek() === closer) this.#edits.push({ start: comma, end: comma + 1, text: "" });
      }
      if (this.#peek() === closer) {
        open.end = ++this.#at;
        open = open.parent;
      } else {
        const member = this.#readMember(open);
        if (!member) return undefined;
        if (member.children) open = member;
      }
    }
    return { root, edits: this.#edits, hasDuplicateKeys: this.#hasDuplicateKeys };
  }

  /** Reads a key if one is due, and then a scalar or the opening bracket of a container. */
  #readMember(parent: JsonNode | undefined): JsonNode | undefined {
    this.#budget?.spend(8);
    this.#peek();
    const memberStart = this.#at;
    const isField = parent && this.#text[parent.start] === "{";
    const key = isField ? this.#readKey() : (parent?.children?.size ?? 0);
    if (key === undefined) return undefined;

    const first = this.#peek();
    const node: JsonNode = { start: this.#at, end: this.#at, memberStart, parent };
    if (first === "{" || first === "[") {
      node.children = new Map();
      this.#at++;
    } else if (!this.#readScalar(parent !== undefined)) {
      return undefined;
    }
    node.end = this.#at;

    if (parent?.children?.has(key)) this.#hasDuplicateKeys = true;
    parent?.children?.set(key, node);
    return node;
  }

  #readKey(): string | undefined {
    const start = this.#at;
    const firstEdit = this.#edits.length;
    const bare = this.#take(BARE_KEY);
    if (bare) this.#replace(start, `"${bare}"`);
    else if (!this.#readString()) return undefined;

    const edits = this.#edits
      .slice(firstEdit)
      .map((edit) => ({ ...edit, start: edit.start - start, end: edit.end - start }));
    const key: string = JSON.parse(applyEdits(this.#text.slice(start, this.#at), edits));
    if (this.#peek() !== ":") return undefined;
    this.#at++;
    return key;
  }

  /** Outside any brackets, `None` or a word in single quotes may as well be prose. */
  #readScalar(isNested: boolean): boolean {
    const start = this.#at;
    if (this.#take(SCALAR)) return true;
    if (!isNested && this.#text[start] !== '"') return false;

    const literal = this.#take(PYTHON_LITERAL);
    if (!literal) return this.#readString();
    this.#replace(start, literal === "None" ? "null" : literal.toLowerCase());
    return true;
  }

  #readString(): boolean {
    const quote = this.#text[this.#at];
    if (quote !== '"' && quote !== "'") return false;
    this.#readQuote();

    for (;;) {
      this.#budget?.spend(1);
      NOT_PLAIN.lastIndex = this.#at;
      if (!NOT_PLAIN.test(this.#text)) return false;
      const start = NOT_PLAIN.lastIndex - 1;
      const character = this.#text.charAt(start);
      this.#at = start;

      if (character === quote) {
        this.#readQuote();
        return true;
      }
      if (character === "\\") {
        // An unknown escape means that the string's other backslashes may be literal as well.
        const sequence = this.#take(ESCAPES[quote]);
        if (!sequence) return false;
        if (sequence === "\\'") this.#replace(start, "'");
      } else {
        this.#at++;
        if (character !== "'") this.#replace(start, JSON.stringify(character).slice(1, -1));
      }
    }
  }

  #readQuote(): void {
    if (this.#text[this.#at++] === "'") this.#replace(this.#at - 1, '"');
  }

  /** Replaces what was read since `start`. */
  #replace(start: number, text: string): void {
    this.#budget?.spend(2);
    this.#edits.push({ start, end: this.#at, text });
  }

  /** Skips white space, and returns the next character. */
  #peek(): string | undefined {
    this.#take(SPACE);
    return this.#text[this.#at];
  }

  #take(token: RegExp): string | undefined {
    const start = this.#at;
    token.lastIndex = start;
    if (!token.test(this.#text)) return undefined;
    this.#at = token.lastIndex;
    return this.#text.slice(start, this.#at);
  }
}
