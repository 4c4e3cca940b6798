import type { JsonObject } from "../../base/json.ts";
import type { ReplyReader } from "../http/reply-decoder.ts";

const FAILURE = /^(error|response\.(error|failed))$/;
const ENDING = /^response\.(completed|done|incomplete|cancelled)$/;

/**
 * Keeps a stream from its reader until the second delta, or until it ends. When a schema does not
 * compile, SGLang streams one token that has nothing to do with the prompt, and only then fails.
 * Once a client had seen that token, the request could not be sent again with a looser schema.
 */
export function holdFirstToken(reader: ReplyReader): ReplyReader {
  const held: JsonObject[] = [];
  let deltas = 0;

  return {
    get progress() {
      return reader.progress;
    },
    whole: (body) => reader.whole(body),

    frame(frame) {
      const type = String(frame.type);
      if (deltas > 1 || FAILURE.test(type) || frame.error) return reader.frame(frame);

      held.push(frame);
      if (type.endsWith(".delta")) deltas++;
      if (deltas > 1 || ENDING.test(type)) {
        for (const each of held.splice(0)) reader.frame(each);
      }
    },
  };
}
