import { quote } from "../../../protocol/errors.ts";
import { addUsage, type Usage } from "../../../protocol/response.ts";
import { toUsage } from "../../../protocol/usage.ts";
import { type ReplyEnd, RetryableError } from "../../../turn/backend.ts";
import { invalidReply } from "../../../turn/invalid-reply.ts";
import type { CountRepair } from "../../../turn/repairs.ts";
import type { UpstreamErrors } from "../../failures/upstream-errors.ts";
import { type EndReason, readIncompleteReason } from "../../finish-reasons.ts";
import type { Candidate, GeminiFrame } from "./frame.ts";

type GivenFinish = Pick<Candidate, "finishMessage" | "continuationToken"> & { reason: string };

/** Stands for any `blockReason`: the prompt was blocked, and so no candidate has a reason. */
const BLOCKED = "PROMPT_BLOCKED";

/** Tracks how a reply has ended and what it has used, over all the requests that it takes. */
export class GeminiFinish {
  readonly #errors: UpstreamErrors;
  readonly #repaired: CountRepair;
  #given: GivenFinish | undefined;
  #earlierUsage: Usage | undefined;
  #usage: Usage | undefined;
  #serviceTier: string | undefined;

  constructor(errors: UpstreamErrors, repaired: CountRepair) {
    this.#errors = errors;
    this.#repaired = repaired;
  }

  get hasReason(): boolean {
    return this.#given !== undefined;
  }

  /** Present if the reply has only paused, and the same request with this token goes on with it. */
  get continuationToken(): string | undefined {
    return this.#given?.reason === "CONTINUATION" ? this.#given.continuationToken : undefined;
  }

  /** Prepares for the request that continues the reply. Each request counts only its own tokens. */
  resume(): void {
    this.#earlierUsage = addUsage(this.#earlierUsage, this.#usage);
    this.#usage = undefined;
    this.#given = undefined;
  }

  /** Output after `STOP` means that the model had not finished, so a new reason is needed. */
  noteOutput(): void {
    if (this.#given?.reason === "STOP") this.#given = undefined;
  }

  noteFrame(
    { promptFeedback, usageMetadata }: GeminiFrame,
    candidate: Candidate | undefined,
  ): void {
    // Counts are running totals. Vertex's early frames have none.
    if (usageMetadata?.promptTokenCount !== undefined) this.#usage = usageOf(usageMetadata);
    this.#serviceTier = usageMetadata?.serviceTier?.toLowerCase() ?? this.#serviceTier;

    const reason = isGiven(promptFeedback?.blockReason) ? BLOCKED : candidate?.finishReason;
    // A later `STOP` does not undo a cut.
    if (!isGiven(reason) || (this.#given && this.#given.reason !== "STOP")) return;
    const { finishMessage, continuationToken } = candidate ?? {};
    this.#given = { reason, finishMessage, continuationToken };
  }

  /** Says how the reply has ended, or throws if it is of no use. */
  ending(): ReplyEnd {
    if (!this.#given) throw this.#errors.unfinished();
    const usage = addUsage(this.#earlierUsage, this.#usage);
    const serviceTier = this.#serviceTier === "standard" ? "default" : this.#serviceTier;
    return { ...this.#readReason(this.#given, usage), usage, serviceTier };
  }

  #readReason({ reason, finishMessage }: GivenFinish, usage: Usage | undefined): EndReason {
    const failure = () =>
      this.#errors.failure(
        `gave up with ${reason}${finishMessage ? `: ${quote(finishMessage, 300)}` : "."}`,
      );
    const askAgain = (problem: string) => {
      this.#repaired("call_invalid");
      return Object.assign(invalidReply(problem, finishMessage), { usage });
    };

    switch (reason) {
      case "STOP":
        return { reason: "stop" };
      case "MAX_TOKENS":
      case "CONTINUATION":
        return { reason: "max_output_tokens" };
      case BLOCKED:
      case "LANGUAGE":
      case "MODEL_ARMOR":
      case "ESCALATION":
        return { reason: "content_filter" };
      case "MALFORMED_FUNCTION_CALL":
        throw askAgain("wrote a call that cannot be read");
      case "UNEXPECTED_TOOL_CALL":
        throw askAgain("called a tool that was not offered");
      case "MALFORMED_RESPONSE":
        throw new RetryableError("repeat", "upstreamFailed", failure().message);
      case "MISSING_THOUGHT_SIGNATURE":
        throw new RetryableError("drop_native_state", "upstreamFailed", failure().message);
      case "TOO_MANY_TOOL_CALLS":
      case "PUP_LIMITED_DISABLED":
      case "NO_IMAGE":
      case "IMAGE_OTHER":
      case "OTHER":
        throw failure();
      default:
        // The shared rules know Gemini's other filters, such as `SAFETY` and `RECITATION`.
        return readIncompleteReason(reason.toLowerCase());
    }
  }
}

function isGiven(reason: string | undefined): reason is string {
  return Boolean(reason) && !reason?.endsWith("_UNSPECIFIED");
}

/** Gemini counts thoughts apart from the output, and what a search found apart from the prompt. */
function usageOf(counts: NonNullable<GeminiFrame["usageMetadata"]>): Usage {
  const { promptTokenCount: prompt = 0, toolUsePromptTokenCount: found = 0 } = counts;
  const { candidatesTokenCount: answer = 0, thoughtsTokenCount: reasoning = 0 } = counts;
  const cached = counts.cachedContentTokenCount;
  return toUsage({ input: prompt + found, output: answer + reasoning, cached, reasoning });
}
