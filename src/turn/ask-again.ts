import { ApiError } from "../protocol/errors.ts";
import { mintId, mintItemId } from "../protocol/ids.ts";
import { isCall, type Message, textPart } from "../protocol/items.ts";
import { addUsage, type Usage } from "../protocol/response.ts";
import type { ModelCall } from "./backend.ts";
import { userMessage } from "./history/compaction.ts";
import type { Entry } from "./history/entry.ts";
import type { AnsweredCall, Step } from "./history/steps.ts";
import { type Correction, InvalidReplyError, type RejectedCall } from "./invalid-reply.ts";
import type { ReplySink } from "./model-request.ts";
import type { CountRepair } from "./repairs.ts";
import type { ReplyRules } from "./reply-rules.ts";
import { portableName } from "./tools/function-names.ts";

const MAX_CORRECTIONS = 2;

const NOT_RUN =
  "The call was not run, because another call in the same reply was invalid. Make it again.";

/**
 * Asks a model again after a reply that cannot be released, and tells it what was wrong. The
 * correction is sent only to the model: it is no part of the response or of the stored history.
 */
export class Corrections {
  /** The usage of all attempts so far. */
  usage: Usage | undefined;
  readonly #sink: ReplySink;
  readonly #repaired: CountRepair;
  readonly #maxOutputTokens: number;
  #left = MAX_CORRECTIONS;
  #lastOutputTokens = 0;
  /** The call as it would be without its latest correction. */
  #uncorrected: ModelCall | undefined;

  constructor(sink: ReplySink, maxOutputTokens: number | undefined, repaired: CountRepair) {
    this.#sink = sink;
    this.#maxOutputTokens = maxOutputTokens ?? Number.POSITIVE_INFINITY;
    this.#repaired = repaired;
  }

  /** Notes what an attempt has used, whatever becomes of its reply. */
  noteUsage(usage: Usage | undefined): void {
    this.usage = addUsage(this.usage, usage);
    this.#lastOutputTokens = usage?.output_tokens ?? 0;
    this.#sink.noteUsage(usage);
  }

  /**
   * Whether a reply that could be released as it is should be rejected. That is worth it only if
   * the client's limit leaves room for another reply of the same length.
   */
  canAskAgain({ mendsCalls }: ReplyRules): boolean {
    return mendsCalls && this.#tokensLeft >= this.#lastOutputTokens && this.#isPossible();
  }

  /** The call to send after this error. Undefined if the model is not to be asked again. */
  after(error: unknown, call: ModelCall, { mendsCalls }: ReplyRules): ModelCall | undefined {
    if (!(error instanceof InvalidReplyError)) return undefined;
    if (error.usage) this.noteUsage(error.usage);

    const { correction } = error;
    // A format that was withheld for the sake of tools is enforced even where nothing is mended.
    const dropsTools = correction.of === "reply" && correction.dropsTools;
    if (!(mendsCalls || dropsTools) || !this.#isPossible()) return undefined;

    this.#left--;
    this.#repaired("asked_again");
    const steps = stepsFor(correction, this.#sink.attemptOutput().filter(isText));
    if (!this.#sink.canRetry()) this.#sink.keepRejectedText();

    const max_output_tokens = call.request.max_output_tokens && this.#tokensLeft;
    this.#uncorrected = {
      ...call,
      request: { ...call.request, max_output_tokens },
      ...(dropsTools && { tools: [], toolChoice: "auto", policy: { mode: "none" } }),
    };
    return { ...this.#uncorrected, steps: [...call.steps, ...steps] };
  }

  /** The last call to make if the upstream refuses a correction, as it may when the window is full. */
  afterRefusal(error: unknown): ModelCall | undefined {
    const kind = error instanceof ApiError ? error.kind : undefined;
    if (kind !== "upstreamRefused" && kind !== "contextOverflow") return undefined;

    const call = this.#uncorrected;
    this.#uncorrected = undefined;
    if (call) this.#left = 0;
    return call;
  }

  get #tokensLeft(): number {
    return this.#maxOutputTokens - (this.usage?.output_tokens ?? 0);
  }

  /** A call that the client has seen cannot be taken back, and a provider's tool must not run twice. */
  #isPossible(): boolean {
    if (this.#left === 0 || this.#tokensLeft < 1) return false;
    const isUnseen = this.#sink.canRetry();
    return this.#sink
      .attemptOutput()
      .every(
        (entry) => isText(entry) || (isUnseen && (isCall(entry.item) || entry.native?.isHosted)),
      );
  }
}

function isText({ item }: Entry): boolean {
  return item.type === "message" || item.type === "reasoning";
}

/** The rejected reply, followed by what was wrong with it. */
function stepsFor(correction: Correction, output: Entry[]): Step[] {
  const texts = output.map(({ item, native }) => ({ item, native: native && { ...native } }));
  if (correction.of === "calls") {
    return [
      { type: "model", inLoop: true, entries: [...texts, ...correction.calls.map(answered)] },
    ];
  }

  const { answer, notice } = correction;
  const entries = answer ? [...texts, { item: assistantMessage(answer) }] : texts;
  return [
    { type: "model", inLoop: true, entries },
    { type: "input", item: userMessage(notice), isToolOutput: true },
  ];
}

function assistantMessage(text: string): Message {
  return { ...userMessage(text), role: "assistant", content: [textPart("assistant", text)] };
}

/** Models are trained to read what was wrong with a call in its result. */
function answered({ name, native, problem = NOT_RUN, ...call }: RejectedCall): AnsweredCall {
  const shared = { call_id: mintId("call"), status: "completed" } as const;
  return {
    native,
    item: {
      type: "function_call",
      id: mintItemId("function_call"),
      // Some engines refuse a history with a name such as `look<|channel|>`.
      name: portableName(name),
      ...shared,
      ...call,
    },
    output: {
      type: "function_call_output",
      id: mintItemId("function_call_output"),
      output: `Error: ${problem}`,
      ...shared,
    },
  };
}
