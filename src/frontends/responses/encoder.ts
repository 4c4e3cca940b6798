import type { Dialect } from "../../protocol/dialects.ts";
import type { Conventions, TurnEncoder } from "../frontend.ts";
import { DONE_FRAME, OPENAI_CONVENTIONS } from "../http/openai.ts";
import { SseFrames } from "./sse-frames.ts";

/**
 * Returns the encoder for one response. The run already emits Responses events in OpenAI's dialect,
 * so only the configured dialect has to be applied.
 */
export function responsesEncoder(dialect: Dialect): TurnEncoder & Pick<Conventions, "encodeError"> {
  const frames = new SseFrames();
  return {
    encodeEvent: (event) => frames.frameOf(dialect.event(event)),
    encodeEnd: () => DONE_FRAME,
    encodeResult: ({ response }) => dialect.response(response),
    encodeError: OPENAI_CONVENTIONS.encodeError,
  };
}
