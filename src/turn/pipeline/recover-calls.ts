import type { PartKind } from "../../protocol/events.ts";
import type { ReplyWriter } from "../backend.ts";
import { argumentsProblem, invalidReply } from "../invalid-reply.ts";
import { isClientCall } from "../tools/client-calls.ts";
import type { CallScanner, LeakedCall } from "./call-scanner.ts";
import { HeldText } from "./held-text.ts";
import type { Stage, StageContext } from "./stage.ts";

interface ScannedText {
  text: HeldText;
  scanner: PartScanner;
}

/**
 * Recovers the calls that a model left at the end of its text or its reasoning. Text that may be
 * such a call is held back, and is released unchanged as soon as it is known not to be one.
 */
export const recoverCalls: Stage = (next, context) => {
  const { call, rules } = context;
  if (!rules.mendsCalls || call.tools.length === 0 || call.policy.mode === "none") return undefined;

  /** The last item that has passed on some text, and the items after it. */
  const scanned: ScannedText[] = [];
  let hasCall = false;

  function releaseFirst(count: number): void {
    for (const { text } of scanned.splice(0, count)) text.release();
  }

  return {
    openText(start) {
      if (hasCall) return next.openText(start);

      const scanner = new PartScanner(context);
      let blankLength = 0;
      const text = new HeldText(start, next, (piece, kind) => {
        const free = scanner.write(piece, kind);
        if (text.isAnnounced && scanned[0]?.text === text) return free.length;
        // Whitespace alone must not make a message, nor count as text that follows a call.
        blankLength += free.length;
        if (free.trim() === "") return 0;
        releaseFirst(scanned.findIndex((each) => each.text === text));
        return blankLength;
      });
      // Clients show that the model is thinking as soon as its reasoning opens.
      if (start.type === "reasoning" && scanned.length === 0) text.announce();
      scanned.push({ text, scanner });
      return text;
    },

    openCall(start) {
      hasCall = true;
      releaseFirst(scanned.length);
      return next.openCall(start);
    },

    openOther(item) {
      hasCall ||= isClientCall(item, call.tools);
      releaseFirst(scanned.length);
      return next.openOther(item);
    },

    end(ending) {
      if (ending.reason === "stop" && !ending.stopSequence) recover(scanned, next, context);
      else releaseFirst(scanned.length);
      return ending;
    },
  };
};

/**
 * Scans an item's text for calls. Text of another kind, such as a refusal or a summary of the
 * reasoning, follows what came before it, and is scanned by itself.
 */
class PartScanner {
  readonly #context: StageContext;
  #kind: PartKind | undefined;
  #scanner: CallScanner | undefined;

  constructor(context: StageContext) {
    this.#context = context;
  }

  write(text: string, kind: PartKind): string {
    let before = "";
    if (kind !== this.#kind && text !== "") {
      before = this.end().held;
      const isMessageStart = kind === "output_text" && this.#kind === undefined;
      this.#scanner = kind === "refusal" ? undefined : openScanner(isMessageStart, this.#context);
      this.#kind = kind;
    }
    return before + (this.#scanner?.write(text) ?? text);
  }

  end(): ReturnType<CallScanner["end"]> {
    return this.#scanner?.end() ?? { held: "", calls: [] };
  }
}

function openScanner(isMessageStart: boolean, { call, rules, tools }: StageContext): CallScanner {
  const isPlainText = (call.request.text?.format?.type ?? "text") === "text";
  return rules.openCallScanner({
    // Under an answer format, bare JSON is the answer. After a prefill, the message has begun already.
    takesBareCalls: isMessageStart && isPlainText && !call.request.prefill,
    toolNames: call.tools.flatMap((tool) => (tool.type === "function" ? tool.name : [])),
    findTool(name) {
      const tool =
        tools.find({ name }) ??
        tools.findQualified({ name }) ??
        (rules.streamsArguments ? undefined : tools.findNearest({ name }));
      return tool?.declaration;
    },
  });
}

/**
 * Turns the markup that ends the reply into calls, and releases all other text. If that markup is a
 * call that cannot be read, the model is asked again for as long as it can be.
 */
function recover(scanned: ScannedText[], next: ReplyWriter, context: StageContext): void {
  const ended = scanned.map(({ text, scanner }) => ({ text, ...scanner.end() }));
  const last = ended.findLast(({ held }) => held.trim() !== "");
  if (last?.brokenCall && context.canAskAgain()) {
    next.repaired("call_invalid");
    throw invalidReply(argumentsProblem(last.brokenCall, "cannot be read"), last.held);
  }

  // Calls in the reasoning are only drafts if a message follows them.
  const isCalls = (each: (typeof ended)[number]) =>
    each.calls.length > 0 && each.text.type === last?.text.type;
  const firstIndex = ended.findLastIndex((each) => each.held.trim() !== "" && !isCalls(each)) + 1;
  const calls: LeakedCall[] = ended.slice(firstIndex).flatMap((each) => each.calls);

  for (const [index, each] of ended.entries()) {
    if (calls.length > 0 && index >= firstIndex) each.text.replace("");
    else each.text.release();
  }
  for (const { name, arguments: text } of calls) {
    next.repaired(last?.text.type === "reasoning" ? "call_in_reasoning" : "call_recovered");
    const writer = next.openCall({ type: "function_call", name });
    writer.write(text);
    writer.close();
  }
}
