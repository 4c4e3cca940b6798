// Models do not always copy a marker such as `[cite:f3a91c0]` exactly. They change its brackets or its
// word, put several labels into it, or add a page. So a marker is a pair of brackets that holds only
// such things, and no other word is ever taken out of a text. It holds no quote, so that JSON stays
// valid without it.

/** Each opening bracket, with what may close it. Markdown's emphasis and code count too. */
const CLOSERS = new Map([
  ...[..."[(【（"].map((opener): [string, string[]] => [opener, [..."])】）"]]),
  ...["`", "*", "**"].map((opener): [string, string[]] => [opener, [opener]]),
  ["<", [">"]],
  ["{", ["}"]],
  ["\\[", ["\\]"]],
  ["\\\\[", ["\\\\]"]],
]);
const MAX_DEPTH = 2;
const MAX_LENGTH = 220;

const START = /[[(【（<{]|\\{1,2}(?:\[|$)|(?<= )(?:\*\*?|`)|cite[:：]|c(?:i|it|ite)?$/gi;
const TOKEN = /\\{1,2}[[\]]?|\*\*?|[a-z\d]{1,12}|./isy;

/** Every marker holds this, so most brackets need not be read. */
const ESSENTIAL = /cite|f[\da-f]{6}/i;
const LABEL = /^f[\da-f]{6}$/;
const FILLER = /^(?:[ :：,，;^†_-]|citations?|sources?|see|and)$/;
/** After "cite" or a label: a page, or a number that stands for a label which was not copied. */
const LOCATOR = /^(?:\.|pp?|pages?|(?=.*\d)(?:f\w+|[\da-f]+))$/;

/** A marker without brackets, and a text's end that may become one. */
const BARE = /^cite[:：] ?(f[\da-f]{6})/i;
const UNFINISHED_BARE = /^c(?:i|it|ite(?:[:：] ?(?:f[\da-f]{0,5})?)?)?$/i;
/** The start of a marker that the end of a reply has cut. */
const CUT = /^\[{1,2}cite[:：] ?[\da-f]{0,7}$/i;

interface Marker {
  start: number;
  end: number;
  labels: string[];
}

/** "undecided" means that more text could make it a marker, or a longer one. */
type Reading = Marker | "undecided" | undefined;

/** Either plain text, or a marker as it was written with the labels in it. */
export type MarkedPiece = { text: string; labels?: string[] };

/** Finds markers in streamed text, and holds back only what may be the start of one. */
export class MarkerReader {
  readonly #isKnown: (label: string) => boolean;
  #held = "";
  #isAfterMarker = false;

  constructor(isKnown: (label: string) => boolean) {
    this.#isKnown = isKnown;
  }

  /** The first piece is always plain text, which may be empty. */
  read(more: string): MarkedPiece[] {
    return this.#split(this.#held + more, false);
  }

  /** Returns what was held back. */
  end(): MarkedPiece[] {
    const pieces = this.#split(this.#held, true);
    this.#isAfterMarker = false;
    return pieces;
  }

  #split(text: string, isLast: boolean): MarkedPiece[] {
    const pieces: MarkedPiece[] = [];
    let at = 0;
    let decided = text.length;

    for (const { index } of text.matchAll(START)) {
      if (index < at) continue;
      const rest = text.slice(index, index + MAX_LENGTH);
      const found = readMarker(rest, this.#isKnown, isLast || rest.length === MAX_LENGTH);
      if (found === "undecided") {
        decided = index;
        break;
      }
      if (!found) continue;

      const start = this.#withLead(text, at, index + found.start);
      const marker = text.slice(start, index + found.end);
      pieces.push({ text: text.slice(at, start) }, { text: marker, labels: found.labels });
      at = index + found.end;
      this.#isAfterMarker = true;
    }

    const end = isLast ? text.length : this.#withLead(text, at, decided);
    this.#held = text.slice(end);
    if (end > at) this.#isAfterMarker = false;
    return [...pieces, { text: text.slice(at, end) }];
  }

  /** A marker takes the space before it along, and the comma that parts it from the last one. */
  #withLead(text: string, at: number, start: number): number {
    if (this.#isAfterMarker && /^[,;] ?$/.test(text.slice(at, start))) return at;
    return start > at && text[start - 1] === " " ? start - 1 : start;
  }
}

/** Reads the marker with which a text begins. `isWhole` says that nothing after the text counts. */
function readMarker(text: string, isKnown: (label: string) => boolean, isWhole: boolean): Reading {
  if (isWhole && !ESSENTIAL.test(text)) return undefined;
  if (!/^c/i.test(text)) return readBracketed(text, isKnown, isWhole);

  const [bare, label] = BARE.exec(text) ?? [];
  if (bare && label) return { start: 0, end: bare.length, labels: [label.toLowerCase()] };
  return !isWhole && UNFINISHED_BARE.test(text) ? "undecided" : undefined;
}

function readBracketed(
  text: string,
  isKnown: (label: string) => boolean,
  isWhole: boolean,
): Reading {
  const open: string[][] = [];
  const labels = new Set<string>();
  const seen = { cite: false, locator: false, sinceBracket: false };
  let labelsEnd = 0;

  for (let at = 0; at < text.length; ) {
    TOKEN.lastIndex = at;
    const token = TOKEN.exec(text)?.[0].toLowerCase() ?? "";
    at += token.length;
    const closers = CLOSERS.get(token);
    const isCloser = open.at(-1)?.includes(token);
    // A "*" may be the first half of "**".
    const isSurelyLast = isCloser && open.length === 1 && token !== "*";
    if (at === text.length && !isWhole && !isSurelyLast) return "undecided";

    if (isCloser) {
      open.pop();
      seen.sinceBracket = false;
      if (open.length > 0) continue;
      // Any other, such as `(cite: 2020)` or `[f123456]`, may be the answer's own text.
      const isMadeUp = seen.cite && (labels.size > 0 || (seen.locator && /^[[【]/.test(text)));
      const isMarker = isMadeUp || [...labels].some(isKnown);
      return isMarker ? { start: 0, end: at, labels: [...labels] } : undefined;
    }

    if (closers && open.length < MAX_DEPTH) {
      open.push(closers);
      seen.sinceBracket = false;
    } else if (token === "cite") {
      seen.cite = seen.sinceBracket = true;
    } else if (LABEL.test(token)) {
      labels.add(token);
      labelsEnd = at;
      seen.sinceBracket = true;
    } else if (seen.sinceBracket && LOCATOR.test(token)) {
      seen.locator = true;
    } else if (!FILLER.test(token)) {
      break;
    }
  }

  if (isWhole && CUT.test(text)) return { start: 0, end: text.length, labels: [...labels] };
  const isBegun = open.length > 0 && BARE.test(text.slice(1));
  return isBegun ? beforeProse(text, labelsEnd, [...labels], isWhole) : undefined;
}

/** Words follow a marker's labels. They stay, and so does its opening bracket if another closes it. */
function beforeProse(text: string, end: number, labels: string[], isWhole: boolean): Reading {
  const rest = text.slice(end);
  const [next] = /[[\]()【】（）>}`*"\n]/.exec(rest) ?? [];
  if (!next && !isWhole) return "undecided";
  if (!CLOSERS.get(text.charAt(0))?.includes(next ?? "")) return { start: 0, end, labels };
  return { start: 1, end: end + rest.search(/[^,;: ]/), labels };
}
