import type { Logprob } from "../../protocol/content.ts";
import type { PartKind } from "../../protocol/events.ts";
import type { ModelCall, ReplyWriter, TextStart } from "../../turn/backend.ts";
import { withNotice } from "../../turn/history/rejections.ts";
import { HeldText } from "../../turn/pipeline/held-text.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import { isStreamed } from "../profile.ts";
import type { Upstream } from "../upstream.ts";

interface FittedPrefill {
  call: ModelCall;
  /** Text that the reply is expected to begin with, and that the client must not get. */
  echo?: string;
  /** The engine is sent the prefill, but its template or its parser may not honour it. */
  mayBeIgnored?: boolean;
}

/** The adjustment after which a model is asked to begin with the prefill. */
export const ASK_FOR_PREFILL = { subject: "prefill", adjustments: { fields: { prefill: "omit" } } };

const ASK =
  "Begin your reply with exactly the text between these two tags, without the tags, and go on " +
  "from where it ends:";

/** Where an engine cannot continue a prefill, asks its model to begin with that text instead. */
export function fitPrefill(
  call: ModelCall,
  { profile, definition }: Upstream,
  repaired: CountRepair,
): FittedPrefill {
  const { request, adjustments } = call;
  const { prefill } = request;
  if (!prefill) return { call };

  // If the engine's template opens the reasoning, a continuation would be read as reasoning.
  const opensReasoning = profile.think_tags === "inside" && !definition.rendersPrompt;
  if (profile.prefill === "ask" || adjustments?.fields?.prefill === "omit" || opensReasoning) {
    repaired("prefill_asked");
    const steps = withNotice(call.steps, `${ASK}\n<start>${prefill}</start>`);
    return { call: { ...call, steps, request: { ...request, prefill: undefined } }, echo: prefill };
  }

  // llama.cpp repeats the prefill in a whole reply, though not in a stream.
  const echoes =
    profile.prefill_echo || (!isStreamed(call, profile) && profile.prefill === "trailing");
  // A provider that has a flag for a prefill honours it, and its models may still reason first.
  const isFlagged = profile.prefill === "prefix" || profile.prefill === "partial";
  const mayBeIgnored = !isFlagged && !definition.rendersPrompt;
  return { call, echo: echoes ? prefill : undefined, mayBeIgnored };
}

/** Returns a writer that drops `echo` from the start of the reply's first message. */
export function withoutEcho(reply: ReplyWriter, echo: string): ReplyWriter {
  let isFirst = true;
  return {
    ...reply,
    openText(start) {
      if (start.type !== "message" || !isFirst) return reply.openText(start);
      isFirst = false;
      return new EchoedText(start, reply, echo);
    },
  };
}

/**
 * A message that may begin with an echo, after any whitespace. If it begins otherwise, it is passed
 * on whole. If it ends before any text follows the echo, it is empty.
 */
class EchoedText extends HeldText {
  /** The part of the echo that has yet to come. It is empty once the matter is decided. */
  #awaited: string;
  /** The text that has been taken for the echo. */
  #dropped = "";
  #hasBegun = false;

  constructor(start: TextStart, next: ReplyWriter, echo: string) {
    super(start, next, () => Number.POSITIVE_INFINITY);
    this.#awaited = echo.trimStart();
  }

  /** Includes the echo, because a backend compares this with the upstream's final text. */
  override textOf(kind: PartKind): string {
    return (kind === "output_text" ? this.#dropped : "") + super.textOf(kind);
  }

  /** Opens a message that held only the echo, so that the pipeline knows that the model answered. */
  override close(): void {
    if (this.#hasBegun) this.announce();
    super.close();
  }

  override write(kind: PartKind, text: string, logprobs?: Logprob[]): void {
    if (this.#awaited === "" || kind !== "output_text") {
      super.write(kind, text, logprobs);
      return;
    }

    const fresh = this.#hasBegun ? text : text.trimStart();
    const compared = fresh.slice(0, this.#awaited.length);
    const isEcho = this.#awaited.startsWith(compared);
    const passed = isEcho ? fresh.slice(compared.length) : this.#dropped + text;

    this.#hasBegun ||= fresh !== "";
    this.#awaited = isEcho ? this.#awaited.slice(compared.length) : "";
    this.#dropped = isEcho ? this.#dropped + text.slice(0, text.length - passed.length) : "";
    if (passed !== "") super.write(kind, passed);
  }
}
