import { usageSchema } from "../../backends/chat/chunk.ts";
import { JsonNesting, parseJson } from "../../base/json.ts";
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
