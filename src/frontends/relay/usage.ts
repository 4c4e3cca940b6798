import { usageSchema } from "../../backends/chat/chunk.ts";
import { JsonNesting, parseJson, parseJsonObject } from "../../base/json.ts";
import type { Usage } from "../../protocol/response.ts";

// Bytes are read as Latin-1 here, which keeps each of them as it is wherever a chunk ends.

/** Inside a JSON string the quotes would be escaped, so this matches only a field. */
const USAGE_FIELD = /"usage":\s{0,8}\{/g;
const FIELD_LENGTH = '"usage":'.length + 8;
const MAX_USAGE_LENGTH = 4096;

/** Finds the last `usage` in a reply, streamed or not, without parsing the rest of that reply. */
export class UsageScanner {
  usage: Usage | undefined;
  /** The end of the bytes so far, from where a `usage` field may have begun. */
  #rest = "";

  read(chunk: Buffer): void {
    const text = this.#rest + chunk.toString("latin1");
    this.#rest = text.slice(-FIELD_LENGTH);

    for (const { index, 0: field } of text.matchAll(USAGE_FIELD)) {
      const start = index + field.length - 1;
      const candidate = text.slice(start, start + MAX_USAGE_LENGTH);
      const nesting = new JsonNesting();
      const end = nesting.take(candidate);

      if (nesting.closed) {
        const usage = usageSchema.safeParse(parseJson(candidate.slice(0, end))).data;
        if (usage?.total_tokens) this.usage = usage;
      } else if (candidate.length < MAX_USAGE_LENGTH) {
        this.#rest = text.slice(index);
        return;
      }
    }
  }
}

const USUAL_FIELDS = [
  ...["id", "object", "created", "model", "choices", "usage"],
  ...["system_fingerprint", "service_tier", "obfuscation"],
];

/** A longer line is no usage chunk, so it need not be held until it is whole. */
const MAX_LINE_LENGTH = 16 * 1024;

/**
 * Removes the chunk that holds only the usage from a stream. It has no choice, and a client that did
 * not ask for it may read `choices[0]` of every chunk.
 */
export class UsageChunkFilter {
  #partialLine = "";
  /** The last line was removed, so the blank line that ends its event is removed too. */
  #hasRemoved = false;

  pass(chunk: Buffer): Buffer {
    const text = this.#partialLine + chunk.toString("latin1");
    const lineStart = text.lastIndexOf("\n") + 1;
    const end = text.length - lineStart > MAX_LINE_LENGTH ? text.length : lineStart;
    this.#partialLine = text.slice(end);

    const whole = text.slice(0, end);
    const mayChange = this.#hasRemoved || whole.includes('"prompt_tokens"');
    const kept = mayChange ? whole.replace(/[^\n]*\n/gy, (line) => this.#filter(line)) : whole;
    return Buffer.from(kept, "latin1");
  }

  rest(): Buffer {
    return Buffer.from(this.#partialLine, "latin1");
  }

  #filter(line: string): string {
    const kept = this.#hasRemoved && line.trim() === "" ? "" : withoutBareUsage(line);
    this.#hasRemoved = kept === "" && line.trim() !== "";
    return kept;
  }
}

function withoutBareUsage(line: string): string {
  const chunk = line.startsWith("data:") ? parseJsonObject(line.slice("data:".length)) : undefined;
  const hasChoice = Array.isArray(chunk?.choices) && chunk.choices.length > 0;
  if (!chunk?.usage || chunk.error || hasChoice) return line;
  if (Object.keys(chunk).every((name) => USUAL_FIELDS.includes(name))) return "";

  // llama.cpp moves its `timings` to this chunk, so it stays, with a choice that adds nothing.
  const nothing = chunk.object === "text_completion" ? { text: "" } : { delta: {} };
  const choices = [{ index: 0, ...nothing, finish_reason: null }];
  return `data: ${JSON.stringify({ ...chunk, choices })}\n`;
}
