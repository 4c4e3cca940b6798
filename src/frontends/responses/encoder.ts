import type { Dialect } from "../../protocol/dialects.ts";
import type { Frontend, TurnEncoder } from "../frontend.ts";
import { OPENAI_CONVENTIONS } from "../http/openai.ts";
import { SseFrames } from "./sse-frames.ts";

/**
 * Returns the encoder for one response. The run already emits Responses events in OpenAI's dialect,
 * so only the configured dialect has to be applied.
 */
export function responsesEncoder(dialect: Dialect): TurnEncoder & Pick<Frontend, "encodeError"> {
  const frames = new SseFrames();
  return {
    encodeEvent: (event) => frames.frameOf(dialect.event(event)),
    endOfStream: "data: [DONE]\n\n",
    encodeResult: dialect.response,
    encodeError: OPENAI_CONVENTIONS.encodeError,
  };
}
