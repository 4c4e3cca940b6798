import { ApiError } from "../protocol/errors.ts";
import { isCall } from "../protocol/items.ts";
import { addUsage, type Usage } from "../protocol/response.ts";
import type { ModelCall } from "./backend.ts";
import type { Route } from "./failover.ts";
import type { Entry } from "./history/entry.ts";
import { withPrefill } from "./history/prefill.ts";
import { type Rejection, withRejection } from "./history/rejections.ts";
import { InvalidReplyError } from "./invalid-reply.ts";
import type { ReplySink } from "./model-request.ts";
import type { CountRepair } from "./repairs.ts";
import type { ReplyRules } from "./reply-rules.ts";

const MAX_CORRECTIONS = 2;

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
  /** The rejected replies so far. They outlast a worker, so that another can go on from them. */
  #rejections: Rejection[] = [];
  #dropsTools = false;
  /** The text that the next attempt is to continue, until the client has seen it continued. */
  #prefill: string | undefined;

  constructor(sink: ReplySink, request: ModelCall["request"], repaired: CountRepair) {
    this.#sink = sink;
    this.#maxOutputTokens = request.max_output_tokens ?? Number.POSITIVE_INFINITY;
    this.#prefill = request.prefill;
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

  /** Adds the corrections so far to a call, and limits it to the tokens that it may generate. */
  applyTo(call: ModelCall, { origin, rules }: Route): ModelCall {
    const isFirst = this.#left === MAX_CORRECTIONS;
    const left = isFirst ? this.#maxOutputTokens : Math.max(1, this.#tokensLeft);
    const limit = Math.min(left, rules.maxOutputTokens ?? left);
    if (isFirst && limit === this.#maxOutputTokens) return call;

    return {
      ...call,
      request: {
        ...call.request,
        max_output_tokens: Number.isFinite(limit) ? limit : undefined,
        prefill: this.#prefill,
      },
      steps: this.#rejections.reduce(
        (steps, each) => withRejection(steps, each, origin),
        call.steps,
      ),
      ...(this.#dropsTools && { tools: [], toolChoice: "auto", policy: { mode: "none" } }),
    };
  }

  /** Takes the correction that an error brings. Returns false if the model is not to be asked again. */
  add(error: unknown, { origin, rules }: Route): boolean {
    if (!(error instanceof InvalidReplyError)) return false;
    if (error.usage) this.noteUsage(error.usage);

    const { correction } = error;
    const wasFormatWithheld = correction?.of === "reply" && correction.wasFormatWithheld === true;
    // A format that was withheld for the sake of tools is enforced even where nothing is mended.
    if (!correction || !(rules.mendsCalls || wasFormatWithheld) || !this.#isPossible())
      return false;

    this.#left--;
    this.#repaired("asked_again");
    // Without tools, a model that had meant to call one invents an answer. So that comes last.
    this.#dropsTools = wasFormatWithheld && this.#left === 0;
    const texts = this.#sink
      .attemptOutput()
      .filter(isText)
      .map(({ item, native }) => ({ item, native: native && { ...native } }));
    const whole = this.#prefill ? withPrefill(texts, this.#prefill) : texts;
    this.#rejections.push({ correction, texts: whole, origin });
    if (this.#sink.canRetry()) return true;

    this.#sink.keepRejectedText();
    if (texts.some(({ item }) => item.type === "message")) this.#prefill = undefined;
    return true;
  }

  /**
   * Drops the corrections if the upstream has refused a prompt that held them, as it may when the
   * window is full. Returns whether there is then one last attempt to make without them.
   */
  withdraw(error: unknown): boolean {
    const kind = error instanceof ApiError ? error.kind : undefined;
    const isRefusal = kind === "upstreamRefused" || kind === "contextOverflow";
    if (!isRefusal || this.#rejections.length === 0) return false;

    this.#rejections = [];
    this.#left = 0;
    return true;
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
