import type { StreamEvent } from "../../../protocol/events.ts";
import { mintId } from "../../../protocol/ids.ts";
import { unixTime } from "../../../protocol/response.ts";
import type { TurnResult } from "../../../turn/ports.ts";
import type { Conventions, TurnEncoder } from "../../frontend.ts";
import { DONE_FRAME, OPENAI_CONVENTIONS } from "../../http/openai.ts";
import { inChatTerms } from "../errors.ts";
import type { ChatBody } from "../request/schema.ts";
import { DeltaStream } from "./delta-stream.ts";
import { finishReasonOf, usageOf } from "./ending.ts";
import { logprobsOf, messageOf } from "./message.ts";

const frameOf = (body: object) => `data: ${JSON.stringify(body)}\n\n`;

/** Returns the encoder for one reply. */
export function chatEncoder(body: ChatBody): TurnEncoder & Pick<Conventions, "encodeError"> {
  const head = { id: mintId("chatcmpl").replace("_", "-"), created: unixTime(), model: body.model };
  const chunkHead = { ...head, object: "chat.completion.chunk" };
  // The fields that every chunk repeats are serialised once.
  const opening = `data: ${JSON.stringify(chunkHead).slice(0, -1)},"choices":[{"index":0,"delta":`;
  const deltaFrame = (delta: string, logprobs = "") =>
    `${opening}${delta}${logprobs},"finish_reason":null}]}\n\n`;

  const deltas = new DeltaStream();
  let hasStarted = false;

  /** A stream starts only when it has something to say, so that an early failure gets its status. */
  function afterStart(frames: string): string {
    if (hasStarted) return frames;
    hasStarted = true;
    return deltaFrame('{"role":"assistant","content":""}') + frames;
  }

  return {
    encodeError: (error, request) =>
      OPENAI_CONVENTIONS.encodeError(inChatTerms(error, body), request),

    encodeEvent(event, native) {
      // Qwen Code takes a stream of SSE comments alone for a dead one, so this is an empty delta.
      if (event.type === "keepalive") return afterStart(deltaFrame("{}"));
      const delta = deltas.deltaFor(event, native);
      return delta ? afterStart(deltaFrame(delta, logprobsField(event))) : "";
    },

    encodeEnd(result) {
      if (result.error)
        return frameOf({ error: inChatTerms(result.error, body).body }) + DONE_FRAME;

      const { completion, choice } = closingFields(result);
      const last = { ...completion, ...chunkHead };
      const usage = body.stream_options?.include_usage && usageOf(result);
      const frames = [
        ...deltas.end(result).map((delta) => deltaFrame(delta)),
        frameOf({ ...last, choices: [{ ...choice, delta: {} }] }),
        usage ? frameOf({ ...last, choices: [], usage }) : "",
        DONE_FRAME,
      ];
      return afterStart(frames.join(""));
    },

    encodeResult(result) {
      const { completion, choice } = closingFields(result);
      return {
        ...head,
        object: "chat.completion",
        choices: [{ ...choice, message: messageOf(result), logprobs: logprobsOf(result) }],
        usage: usageOf(result),
        ...completion,
      };
    },
  };
}

/** What the end of a reply adds to the completion and to its choice, streamed or not. */
function closingFields(result: TurnResult) {
  const { engineFields, serviceTier } = result.ending ?? {};
  return {
    completion: { ...engineFields?.completion, service_tier: serviceTier },
    choice: { index: 0, ...engineFields?.choice, finish_reason: finishReasonOf(result) },
  };
}

function logprobsField(event: StreamEvent): string {
  if (event.type !== "response.output_text.delta" || !event.logprobs?.length) return "";
  return `,"logprobs":${JSON.stringify({ content: event.logprobs, refusal: null })}`;
}
