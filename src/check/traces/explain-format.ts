import type { JsonObject } from "../../base/json.ts";
import { isWholeResponse } from "../detect-format.ts";
import type { Frame } from "../events/frames.ts";
import { listOf, objectOf } from "../json.ts";
import { show } from "../report/describe.ts";
import { objectIn } from "./split-responses.ts";

const SAVE_THE_REPLY = "Save the reply to POST /v1/responses, as with 'curl -iN … > FILE'.";

/**
 * Explains what the frames are and what to do instead. Returns undefined if they are a reply of the
 * Responses API.
 */
export function explainWrongFormat(frames: readonly Frame[], status = 200): string | undefined {
  const values = frames.map(objectIn);
  const [first = {}] = values;

  if (status >= 300) return explainError(`an HTTP ${status} reply`, first);
  if (values.some(isResponsesPayload)) return undefined;

  if (values.some(({ choices }) => Array.isArray(choices))) {
    return (
      "it is a Chat Completions reply, not one of the Responses API. To probe that engine, " +
      "run 'callsign check URL --protocol chat --model NAME'."
    );
  }
  if (values.some(({ type }) => type === "message_start")) {
    return `it is a stream of Anthropic's Messages API. ${SAVE_THE_REPLY}`;
  }
  // An `error` event in SSE framing is a stream that failed at once, and not an HTTP error body.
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

function isResponsesPayload(value: JsonObject): boolean {
  const { type } = value;
  return isWholeResponse(value) || (typeof type === "string" && type.startsWith("response."));
}

function explainError(what: string, body: JsonObject): string {
  const { error, message, detail } = body;
  const reason = objectOf(error).message ?? message ?? listOf(detail)[0] ?? detail ?? error;

  return (
    `it is ${what}${reason === undefined ? "" : ` (${show(reason)})`}, with no response in it. ` +
    "Mend what the server refused, and save the reply again."
  );
}
