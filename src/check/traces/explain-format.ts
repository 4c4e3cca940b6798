import type { JsonObject } from "../../base/json.ts";
import { detectFormat } from "../detect-format.ts";
import type { Frame } from "../events/frames.ts";
import { listOf, objectOf } from "../json.ts";
import { show } from "../report/describe.ts";
import { objectIn } from "./split-responses.ts";

const SAVE_THE_REPLY = "Save the server's reply, as with 'curl -iN … > FILE'.";

/**
 * Explains what the frames are and what to do instead. Returns undefined if they are a reply that
 * can be checked.
 */
export function explainWrongFormat(frames: readonly Frame[], status = 200): string | undefined {
  const values = frames.map(objectIn);
  const [first = {}] = values;

  if (status >= 300) return explainError(`an HTTP ${status} reply`, first);
  if (detectFormat(values)) return undefined;

  // An error in SSE framing is a stream that failed at once, and not an HTTP error body.
  const hasFailed = values.some(({ type, error }) => type === "error" || error);
  if (hasFailed && frames.some((frame) => frame.kind === "event" && frame.sse)) return undefined;

  if (first.error || first.detail || first.type === "error" || first.object === "error") {
    return explainError("an HTTP error's body", first);
  }
  if (first.model !== undefined && (first.input ?? first.messages) !== undefined) {
    return `it is a request. ${SAVE_THE_REPLY}`;
  }
  return `it holds no event of the Responses API, Messages or Chat Completions, as SSE or as JSON. ${SAVE_THE_REPLY}`;
}

function explainError(what: string, body: JsonObject): string {
  const { error, message, detail } = body;
  const reason = objectOf(error).message ?? message ?? listOf(detail)[0] ?? detail ?? error;

  return (
    `it is ${what}${reason === undefined ? "" : ` (${show(reason)})`}, with no response in it. ` +
    "Mend what the server refused, and save the reply again."
  );
}
