import { type JsonObject, parseJsonObject } from "../../base/json.ts";

// Bytes are read as Latin-1 here, which keeps each of them as it is wherever a chunk ends.

const FINISHES = /"finish_reason":\s?"/;

/** The fields that the usage chunk has on every engine. */
const USUAL_FIELDS = [
  ...["id", "object", "created", "model", "choices", "usage"],
  ...["system_fingerprint", "service_tier", "obfuscation"],
];

/** A longer line is no usage chunk, so it need not be held until it is whole. */
const MAX_LINE_LENGTH = 16 * 1024;

/**
 * Makes a stream that was asked for its usage look as if it had not been. The chunk with the usage has
 * no choice, and a client that did not ask for it may read `choices[0]` of every chunk.
 */
export class UsageChunkFilter {
  #partialLine = "";
  /** The line with the finish reason, and the blank one after it, until the next chunk is known. */
  #finish: string[] = [];
  /** The last line was removed, so the blank line that ends its event is removed too. */
  #hasRemoved = false;

  pass(chunk: Buffer): Buffer {
    const text = this.#partialLine + chunk.toString("latin1");
    const lineStart = text.lastIndexOf("\n") + 1;
    this.#partialLine = text.slice(lineStart);

    let kept = text.slice(0, lineStart);
    const isNearEnd = this.#finish.length > 0 || this.#hasRemoved;
    if (isNearEnd || kept.includes('"prompt_tokens"') || FINISHES.test(kept)) {
      kept = kept.replace(/[^\n]*\n/gy, (line) => this.#filter(line));
    }
    if (this.#partialLine.length > MAX_LINE_LENGTH) kept += this.#takeHeld();
    return Buffer.from(kept, "latin1");
  }

  rest(): Buffer {
    return Buffer.from(this.#takeHeld(), "latin1");
  }

  #takeHeld(): string {
    const held = this.#finish.splice(0).join("") + this.#partialLine;
    this.#partialLine = "";
    return held;
  }

  #filter(line: string): string {
    const followsRemoved = this.#hasRemoved;
    this.#hasRemoved = false;
    if (line.trim() === "" && followsRemoved) return "";
    if (line.trim() === "" && this.#finish.length === 1) {
      this.#finish.push(line);
      return "";
    }

    const [finish = "", blank = ""] = this.#finish.splice(0);
    const chunk = chunkIn(line);
    const hasChoice = Array.isArray(chunk?.choices) && chunk.choices.length > 0;
    if (chunk?.usage && !chunk.error && !hasChoice) {
      this.#hasRemoved = true;
      return withOwnFields(finish, chunk) + blank;
    }
    if (!chunk || !FINISHES.test(line)) return finish + blank + line;
    this.#finish.push(line);
    return finish + blank;
  }
}

function chunkIn(line: string): JsonObject | undefined {
  if (!line.startsWith("data:")) return undefined;
  return parseJsonObject(Buffer.from(line.slice("data:".length), "latin1").toString());
}

/** llama.cpp puts its `timings` on the last chunk, so they go back to the one that now is the last. */
function withOwnFields(finish: string, usageChunk: JsonObject): string {
  const own = Object.entries(usageChunk).filter(([name]) => !USUAL_FIELDS.includes(name));
  if (finish === "" || own.length === 0) return finish;
  const json = JSON.stringify({ ...chunkIn(finish), ...Object.fromEntries(own) });
  return Buffer.from(`data: ${json}\n`).toString("latin1");
}
