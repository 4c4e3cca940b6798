import { randomUUID } from "node:crypto";
import { parseJson } from "../../base/json.ts";
import { parseFast } from "../../base/zod-schemas.ts";
import { type Chunk, chunkSchema } from "./chunk.ts";

const TOKEN = /("(?:content|reasoning_content|reasoning|arguments)": ?)"(?:[^"\\]|\\.){1,200}"/;
const TEXT_FIELDS = ["content", "reasoning_content", "reasoning"] as const;

/** A longer frame has to be checked for its depth before any of it is parsed. */
const MAX_LENGTH = 2048;

/** Stands in for the token, to show where in a chunk that ends up. */
const MARK = randomUUID();

interface Pattern {
  before: string;
  after: string;
  /** The same object each time. */
  chunkWith(token: string): Chunk;
}

/**
 * Most frames of a stream differ from the one before only in their token. Parsing that one string
 * takes a fraction of the time that the whole frame would, and gives the same chunk.
 */
export class ChunkPattern {
  #pattern: Pattern | undefined;
  #misses = 0;

  /** The chunk, which holds only until the next call. Undefined if the frame has to be parsed. */
  match(frame: string): Chunk | undefined {
    if (frame.length > MAX_LENGTH) return undefined;

    const chunk = this.#pattern && fill(this.#pattern, frame);
    if (chunk) this.#misses = 0;
    // Ever more rarely, since some engines make each frame differ in more than its token.
    else if (++this.#misses > 1 && Number.isInteger(Math.log2(this.#misses))) {
      this.#pattern = patternOf(frame) ?? this.#pattern;
    }
    return chunk;
  }
}

function fill({ before, after, chunkWith }: Pattern, frame: string): Chunk | undefined {
  if (frame.slice(0, before.length) !== before || !frame.endsWith(after)) return undefined;
  const token = parseJson(frame.slice(before.length, -after.length));
  return typeof token === "string" ? chunkWith(token) : undefined;
}

function patternOf(frame: string): Pattern | undefined {
  const found = TOKEN.exec(frame);
  if (!found) return undefined;
  const before = frame.slice(0, found.index) + found[1];
  const after = frame.slice(found.index + found[0].length);

  const chunk = parseFast(chunkSchema, parseJson(`${before}"${MARK}"${after}`)).data;
  const chunkWith = chunk && replacingMark(chunk);
  return chunkWith && { before, after, chunkWith };
}

function replacingMark(chunk: Chunk): Pattern["chunkWith"] | undefined {
  const delta = chunk.choices?.[0]?.delta;
  const call = delta?.tool_calls?.[0]?.function;
  const field = TEXT_FIELDS.find((name) => delta?.[name] === MARK);
  if (!delta || !(field || call?.arguments === MARK)) return undefined;

  return (token) => {
    if (field) delta[field] = token;
    else if (call) call.arguments = token;
    return chunk;
  };
}
