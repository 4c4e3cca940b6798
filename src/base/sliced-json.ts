import { endOfJsonString, JsonNesting, type JsonObject } from "./json.ts";
import { TimeSlicer } from "./time-slicer.ts";

/** Parsing this many characters takes a few milliseconds at most, however dense they are. */
const PIECE_LENGTH = 64 * 1024;

/** Scanning is about ten times as fast as parsing. */
const SCAN_LENGTH = 256 * 1024;

/** Scans a text for its depth and its values. `check` is called after each slice, and may throw. */
export async function measureJson(
  text: string,
  slicer: TimeSlicer,
  check?: (soFar: JsonNesting) => void,
): Promise<JsonNesting> {
  const nesting = new JsonNesting();
  for (let start = 0; start < text.length; start += SCAN_LENGTH) {
    if (text.length > SCAN_LENGTH && slicer.isExhausted) await slicer.yield();
    nesting.feed(text.slice(start, start + SCAN_LENGTH));
    check?.(nesting);
  }
  return nesting;
}

export class TooManyFields extends Error {}

interface SliceOptions {
  /** An object with more fields than this throws `TooManyFields`, unless it fits into one piece. */
  maxFields?: number;
  pieceLength?: number;
  /** Is called between two pieces, and may throw to end the parsing. */
  check?(): void;
}

/** An array or object whose closing bracket has not been reached. */
interface OpenValue {
  start: number;
  /** Where the members begin that have not been parsed yet. */
  unparsed: number;
  /** Where the current member begins. */
  member: number;
  /** The members so far. It is absent for as long as the value may fit into one piece. */
  built?: unknown[] | JsonObject;
  fields: number;
  /** The current member's value, if that was long and has been parsed by itself. */
  child?: LongValue;
}

interface LongValue {
  start: number;
  end: number;
  value: unknown;
}

/**
 * Gives what `JSON.parse` gives, without blocking the thread for long. It only finds the commas at
 * which long arrays and objects can be cut, and `JSON.parse` reads and judges the pieces. A worker
 * thread would not help, because receiving a value from it costs as much as parsing it.
 */
export async function parseJsonInSlices(
  text: string,
  options: SliceOptions = {},
): Promise<unknown> {
  const { pieceLength = PIECE_LENGTH, maxFields = Number.POSITIVE_INFINITY } = options;
  const slicer = new TimeSlicer();
  const root = openAt(-1);
  const outer: OpenValue[] = [];
  let open = root;
  let nextPause = pieceLength;

  for (let at = 0; at < text.length; at++) {
    if (at > nextPause) {
      nextPause = at + pieceLength;
      if (slicer.isExhausted) await slicer.yield();
      options.check?.();
    }
    const character = text[at];
    if (character === '"') {
      at = endOfJsonString(text, at + 1);
    } else if (character === "[" || character === "{") {
      if (open.child) throw new SyntaxError(`Unexpected '${character}' in JSON at position ${at}`);
      outer.push(open);
      open = openAt(at);
    } else if (open !== root && character === ",") {
      if (open.child || at - open.unparsed > pieceLength) addMembers(text, open, at, maxFields);
      open.member = at + 1;
    } else if (open !== root && (character === "]" || character === "}")) {
      const closed = open;
      open = outer.pop() ?? root;
      if (!closed.built && at - closed.start <= pieceLength) continue;
      addMembers(text, closed, at, maxFields);
      open.child = { start: closed.start, end: at + 1, value: closed.built };
    }
  }

  if (open !== root) throw new SyntaxError("Unexpected end of JSON input");
  const value = parsePiece(textUpTo(text, root, text.length), 0);
  return root.child ? root.child.value : value;
}

function openAt(start: number): OpenValue {
  return { start, unparsed: start + 1, member: start + 1, fields: 0 };
}

/** The unparsed text before `end`, with an empty array in the place of a long child. */
function textUpTo(text: string, { unparsed, child }: OpenValue, end: number): string {
  if (!child) return text.slice(unparsed, end);
  return `${text.slice(unparsed, child.start)}[]${text.slice(child.end, end)}`;
}

/** Parses the members before the comma or the closing bracket at `end`. */
function addMembers(text: string, open: OpenValue, end: number, maxFields: number): void {
  const { child } = open;
  const opener = text.charAt(open.start);
  const isCut = text[end] === ",";
  const closer = isCut ? (opener === "[" ? "]" : "}") : text.charAt(end);
  const piece = parsePiece(opener + textUpTo(text, open, end) + closer, open.unparsed - 1);
  const members = Array.isArray(piece) ? piece : Object.keys(piece);
  if (members.length === 0 && (isCut || open.built)) {
    throw new SyntaxError(`Unexpected '${text[end]}' in JSON at position ${end}`);
  }

  if (Array.isArray(piece)) {
    if (child) piece[piece.length - 1] = child.value;
    if (Array.isArray(open.built)) for (const element of piece) open.built.push(element);
  } else {
    open.fields += members.length;
    if (open.fields > maxFields) throw new TooManyFields();
    if (child) {
      const name = text.slice(open.member, text.lastIndexOf(":", child.start));
      setField(piece, JSON.parse(name), child.value);
    }
    const { built } = open;
    if (built) for (const name of Object.keys(piece)) setField(built, name, piece[name]);
  }
  open.built ??= piece;
  open.unparsed = end + 1;
  open.child = undefined;
}

/** An error's position is given for the whole text, in which the piece begins at `offset`. */
function parsePiece(piece: string, offset: number): unknown[] | JsonObject {
  try {
    return JSON.parse(piece);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const moved = (_: string, position: string) => `at position ${Number(position) + offset}`;
    throw new SyntaxError(error.message.replace(/at position (\d+).*$/, moved));
  }
}

/** Unlike an assignment, this makes a plain field of the name `__proto__`, as `JSON.parse` does. */
function setField(object: object, name: string, value: unknown): void {
  const descriptor = { value, enumerable: true, writable: true, configurable: true };
  Object.defineProperty(object, name, descriptor);
}
