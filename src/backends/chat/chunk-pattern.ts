import { randomUUID } from "node:crypto";
import { parseJson } from "../../base/json.ts";
import { parseFast } from "../../base/zod-schemas.ts";
import { type Chunk, chunkSchema } from "./chunk.ts";

const TOKEN = /("(?:content|reasoning_content|reasoning|arguments)": ?)"(?:[^"\\]|\\.){1,200}"/;
const TEXT_FIELDS = ["content", "reasoning_content", "reasoning"] as const;

/** A longer frame has to be checked for its depth before any of it is parsed. */
const MAX_LENGTH = 2048;

/**
 * A placeholder for the token, which reveals the field of the parsed chunk that holds the token.
 */
const MARK = randomUUID();

interface FramePattern {
  before: string;
  after: string;
  /** Returns the chunk with this token in it. It mutates and returns the same object each time. */
  chunkWith(token: string): Chunk;
}

/**
 * Most frames of a stream differ from the one before only in their token. Parsing that one string
 * takes a fraction of the time that the whole frame would, and gives the same chunk.
 */
export class ChunkPattern {
  #pattern: FramePattern | undefined;
  #misses = 0;

  /**
   * Returns the frame's chunk, which is valid only until the next call, or undefined if the frame
   * must be parsed in full.
   */
  match(frame: string): Chunk | undefined {
    if (frame.length > MAX_LENGTH) return undefined;

    const chunk = this.#pattern && fill(this.#pattern, frame);
    if (chunk) this.#misses = 0;
    // The pattern is rebuilt with exponential backoff, since some engines' frames differ in more
    // than their token.
    else if (++this.#misses > 1 && Number.isInteger(Math.log2(this.#misses))) {
      this.#pattern = patternOf(frame) ?? this.#pattern;
    }
    return chunk;
  }
}

function fill({ before, after, chunkWith }: FramePattern, frame: string): Chunk | undefined {
  if (frame.slice(0, before.length) !== before || !frame.endsWith(after)) return undefined;
  const token = parseJson(frame.slice(before.length, -after.length));
  return typeof token === "string" ? chunkWith(token) : undefined;
}

function patternOf(frame: string): FramePattern | undefined {
  const found = TOKEN.exec(frame);
  if (!found) return undefined;
  const before = frame.slice(0, found.index) + found[1];
  const after = frame.slice(found.index + found[0].length);

  const chunk = parseFast(chunkSchema, parseJson(`${before}"${MARK}"${after}`)).data;
  const chunkWith = chunk && replacingMark(chunk);
  return chunkWith && { before, after, chunkWith };
}

function replacingMark(chunk: Chunk): FramePattern["chunkWith"] | undefined {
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
