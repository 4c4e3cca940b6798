import { mintId } from "../../../protocol/ids.ts";
import type { CreateRequest } from "../../../protocol/request.ts";
import type { Conventions, TurnEncoder } from "../../frontend.ts";
import { ANTHROPIC_CONVENTIONS, anthropicError } from "../../http/anthropic.ts";
import { frameOf } from "./block-queue.ts";
import { BlockStream } from "./block-stream.ts";
import { contentOf, serializeBlock, type ThinkingDisplay } from "./content.ts";
import { estimatedUsage, stopFieldsOf, usageOf } from "./ending.ts";

const PING = frameOf({ type: "ping" });
/**
 * Anthropic's SDKs hide pings, so an agent takes a stream of nothing else for stalled, and asks
 * again: Qwen Code after 4 minutes, and Claude Code after about 12. An empty delta therefore follows
 * each run of this many pings, which takes about 2 minutes.
 */
const PINGS_PER_DELTA = 8;
const NOT_STOPPED = { stop_reason: null, stop_sequence: null, stop_details: null };

/** Returns the encoder for one reply. */
export function messagesEncoder(
  request: CreateRequest,
  display: ThinkingDisplay,
  requestId: string,
): TurnEncoder & Pick<Conventions, "encodeError"> {
  const head = { id: mintId("msg"), type: "message", role: "assistant", model: request.model };
  const blocks = new BlockStream(display);
  let hasStarted = false;
  let pingsInARow = 0;

  /**
   * A stream starts only when it has something to say. An engine may report an overflow inside its
   * own stream, and Claude Code compacts only if that reaches it as a 400.
   */
  function afterStart(frames: string): string {
    if (hasStarted || frames === "") return frames;
    hasStarted = true;
    const message = { ...head, content: [], ...NOT_STOPPED, usage: estimatedUsage(request) };
    return frameOf({ type: "message_start", message }) + frames;
  }

  return {
    encodeError: ANTHROPIC_CONVENTIONS.encodeError,

    encodeEvent(event) {
      if (event.type === "keepalive") {
        pingsInARow++;
        return afterStart(pingsInARow % PINGS_PER_DELTA === 0 ? PING + blocks.emptyDelta() : PING);
      }
      const frames = blocks.framesFor(event);
      if (frames !== "") pingsInARow = 0;
      return afterStart(frames);
    },

    encodeEnd(result) {
      if (result.error) return frameOf(anthropicError(result.error, requestId));
      const { context_management, ...delta } = stopFieldsOf(result, request);
      const ending = { delta, context_management, usage: usageOf(result, request) };
      return afterStart(
        blocks.end(result.response.output) +
          frameOf({ type: "message_delta", ...ending }) +
          frameOf({ type: "message_stop" }),
      );
    },

    encodeResult(result) {
      const fields = { ...head, ...stopFieldsOf(result, request), usage: usageOf(result, request) };
      const content = contentOf(result.response.output, display).map(serializeBlock);
      return `${JSON.stringify(fields).slice(0, -1)},"content":[${content.join(",")}]}`;
    },
  };
}
