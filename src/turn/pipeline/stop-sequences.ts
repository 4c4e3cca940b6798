import { setTimeout as pause } from "node:timers/promises";
import { TagFinder } from "../../base/tag-finder.ts";
import type { Usage } from "../../protocol/response.ts";
import { toUsage } from "../../protocol/usage.ts";
import type { ReplyEnd } from "../backend.ts";
import { dropItem } from "../detached-writers.ts";
import { userMessage } from "../history/compaction.ts";
import { estimateItem, estimateTokens } from "../history/estimate.ts";
import { type Admit, HeldText } from "./held-text.ts";
import type { Stage, StageContext } from "./stage.ts";
import { WatchedCall } from "./watched-call.ts";

/** How many pieces the engine may write after a stop sequence. If it ends by then, it tells its usage. */
const GRACE_PIECES = 16;

const COUNT_WAIT_MS = 2000;

/**
 * Ends a reply where a message first holds one of the request's `stopSequences`, and drops the
 * sequence and all that follows it. Engines are not sent the sequences, because they would also stop
 * inside reasoning or a call, and most do not say which one matched.
 */
export const stopAtSequences: Stage = (next, context) => {
  const sequences = context.call.request.stopSequences?.filter(Boolean) ?? [];
  if (sequences.length === 0) return undefined;

  const controller = new AbortController();
  const stopped: ReplyEnd = { reason: "stop" };
  const messages = new Set<HeldText>();
  let generated = "";
  let graceLeft = GRACE_PIECES;
  let followsReasoning = false;
  /** Only the engine's own ending shows a call to be whole, so a reply with one is not aborted. */
  let hasCall = false;
  const hasMatched = () => stopped.stopSequence !== undefined;

  function count(text: string): void {
    generated += text;
    if (hasMatched() && !hasCall && --graceLeft < 0) controller.abort();
  }

  function untilMatch(admit: Admit): Admit {
    return (text, kind) => {
      count(text);
      return hasMatched() ? 0 : admit(text, kind);
    };
  }

  /** What a closed message holds back can no longer become a stop sequence. */
  function releaseClosed(): void {
    for (const message of messages) {
      if (!message.isClosed) continue;
      message.release();
      messages.delete(message);
    }
  }

  /** Returns whether a call that begins now comes before any stop sequence. */
  function admitCall(): boolean {
    if (hasMatched()) return false;
    releaseClosed();
    hasCall = true;
    return true;
  }

  return {
    stop: { signal: controller.signal, ending: stopped, hasEnded: () => hasMatched() && !hasCall },

    openCall: (start) => new WatchedCall(admitCall() ? next.openCall(start) : dropItem(), count),
    openOther: (item) => (admitCall() ? next.openOther(item) : dropItem()),

    openText(start) {
      const isMessage = start.type === "message";
      const admit: Admit = isMessage
        ? admitUntilSequence(sequences, followsReasoning, (found) => {
            stopped.stopSequence = found;
          })
        : ({ length }) => length;
      const text = new HeldText(start, next, untilMatch(admit));
      if (hasMatched()) return text;

      releaseClosed();
      followsReasoning = !isMessage;
      if (isMessage) messages.add(text);
      else text.announce();
      return text;
    },

    async end(ending) {
      if (!hasMatched()) {
        for (const message of messages) message.release();
        return ending;
      }
      for (const message of messages) message.replace("");
      if (hasCall && ending.reason !== "stop") return ending;

      if (!ending.usage) context.noteUsage(await estimateUsage(generated, context));
      return { ...ending, ...stopped, otherReason: undefined, missingCall: undefined };
    },
  };
};

/**
 * Admits a message's text up to its first stop sequence. Engines pass on the blank lines that a
 * template puts between the reasoning and the answer, so those are not searched.
 */
function admitUntilSequence(
  sequences: string[],
  followsReasoning: boolean,
  onFound: (sequence: string) => void,
): Admit {
  let skipsBlanks = followsReasoning;
  let isFound = false;
  let free = 0;
  const finder = new TagFinder(sequences, {
    text({ length }) {
      if (!isFound) free += length;
    },
    tag(sequence) {
      if (!isFound) onFound(sequence);
      isFound = true;
    },
  });

  return (text, kind) => {
    if (kind !== "output_text") {
      finder.flush();
      return Number.POSITIVE_INFINITY;
    }
    const searched = skipsBlanks ? text.trimStart() : text;
    skipsBlanks &&= searched === "";
    free = text.length - searched.length;
    finder.write(searched);
    return free;
  };
}

/** The usage of a reply whose engine was aborted before it could report one. */
async function estimateUsage(generated: string, context: StageContext): Promise<Usage> {
  const { call } = context;
  const { request, tools, steps } = call;
  // The reply is whole, so a count that fails or is slow must not hold it up.
  const counted = context.countTokens(call).catch(() => undefined);
  const exact = await Promise.race([counted, pause(COUNT_WAIT_MS, undefined, { ref: false })]);
  const output = Math.ceil(estimateItem(userMessage(generated)));
  return toUsage({
    input: exact ?? estimateTokens({ ...request, tools }, steps),
    output: Math.min(output, request.max_output_tokens ?? output),
  });
}
