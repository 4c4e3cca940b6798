import { show } from "../describe.ts";
import type { Frame } from "../frame.ts";
import { type JsonObject, listOf, objectOf } from "../json.ts";
import { isWholeResponse, objectIn } from "./split-responses.ts";

const SAVE_THE_REPLY = "Save the reply to POST /v1/responses, as with 'curl -iN … > FILE'.";

/** Says what the frames are, and the way out, unless they are of the Responses API. */
export function explainForeign(frames: readonly Frame[], status = 200): string | undefined {
  const values = frames.map(objectIn);
  const [first = {}] = values;

  if (status >= 300) return explainError(`an HTTP ${status} reply`, first);
  if (values.some(isOfResponses)) return undefined;

  if (values.some(({ choices }) => Array.isArray(choices))) {
    return (
      "it is a Chat Completions reply, not one of the Responses API. To probe that engine, " +
      "run 'callsign check URL --protocol chat --model NAME'."
    );
  }
  if (values.some(({ type }) => type === "message_start")) {
    return `it is a stream of Anthropic's Messages API. ${SAVE_THE_REPLY}`;
  }
  // A stream that fails at once is still a stream, which a bare error body is not.
  if (first.type === "error" && frames.some((frame) => frame.kind === "event" && frame.sse)) {
    return undefined;
  }
  if (first.error || first.detail || first.type === "error" || first.object === "error") {
    return explainError("an HTTP error's body", first);
  }
  if (first.model !== undefined && (first.input ?? first.messages) !== undefined) {
    return `it is a request. ${SAVE_THE_REPLY}`;
  }
  return `it holds no event of the Responses API, as SSE or as JSON. ${SAVE_THE_REPLY}`;
}

function isOfResponses(value: JsonObject): boolean {
  const { type } = value;
  return isWholeResponse(value) || (typeof type === "string" && type.startsWith("response."));
}

function explainError(what: string, body: JsonObject): string {
  const { error, message, detail } = body;
  const said = objectOf(error).message ?? message ?? listOf(detail)[0] ?? detail ?? error;

  return (
    `it is ${what}${said === undefined ? "" : ` (${show(said)})`}, with no response in it. ` +
    "Mend what the server refused, and save the reply again."
  );
}
