import type * as z from "zod";
import { isJsonObject } from "../../base/json.ts";
import { prefixRedactor } from "../../base/redact.ts";
import { parseFast } from "../../base/zod-schemas.ts";
import {
  ApiError,
  type ErrorDetails,
  type ErrorKind,
  messageOf,
  quote,
} from "../../protocol/errors.ts";
import type { Limits } from "../../protocol/limits.ts";
import { formatPath } from "../../protocol/parse.ts";
import { RetryableError } from "../../turn/backend.ts";
import type { Upstream } from "../upstream.ts";
import { secretsOf } from "../upstream.ts";
import {
  matchesAny,
  OVERFLOW,
  QUEUE_FULL,
  REFUSED_WITH_500,
  REJECTED_MEDIA,
  REJECTED_SCHEMA,
  REJECTED_STATE,
} from "./patterns.ts";
import { type ReportedError, readReportedError } from "./reported-error.ts";
import type { RetryDelay } from "./worker-error.ts";
import { type FailureKind, WorkerError, type WorkerErrorDetails } from "./worker-error.ts";

const MAX_MESSAGE_LENGTH = 1000;

const RATE_LIMITED = /^(rate_limit_exceeded|insufficient_quota)$/;

/** The statuses that mean too many requests. Groq answers 498 when its flex tier is full. */
const BUSY_STATUSES = [429, 498];

/**
 * These statuses are about the worker, whatever their message says. 529 is Anthropic's overload.
 */
const UNAVAILABLE_STATUSES = [503, 529];

const TIMEOUT_SETTINGS = new Map<unknown, keyof Upstream["timeouts"]>([
  ["UND_ERR_HEADERS_TIMEOUT", "first_byte"],
  ["UND_ERR_BODY_TIMEOUT", "idle"],
]);

/**
 * Builds the errors for one upstream, each classified by what the client or the failover should do
 * next. Every message names the upstream and has its secrets redacted. A `description` parameter
 * completes the sentence "Upstream 'name' …".
 */
export class UpstreamErrors {
  readonly #upstream: Upstream;
  readonly #limits: Limits;

  constructor(upstream: Upstream, limits: Limits) {
    this.#limits = limits;
    this.#upstream = upstream;
  }

  /** Classifies an answer with an error status. `body` is parsed JSON, or else text. */
  fromStatus(status: number, body: unknown, url: URL, retryDelay?: RetryDelay): ApiError {
    const reported = this.#read(body);
    const general = this.#classifyAnswer(status, reported, url, retryDelay);
    return this.#upstream.definition.classifyError?.(reported, status, general) ?? general;
  }

  /** Classifies an error that came with HTTP 200, as a frame of a stream or as a whole body. */
  fromFrame(frame: unknown): ApiError {
    const reported = this.#read(frame);
    const general = this.#classify(reported.status ?? 500, reported, "reported an error");
    return this.#upstream.definition.classifyError?.(reported, 200, general) ?? general;
  }

  fromTransport(cause: unknown, url: URL, hasAnswered: boolean): ApiError {
    const timeout = TIMEOUT_SETTINGS.get(isJsonObject(cause) ? cause.code : undefined);
    if (timeout) return this.timedOut(timeout);

    const reason = messageOf(cause);
    if (hasAnswered) {
      return this.#workerFault("dropped", "upstreamFailed", `broke off its reply: ${reason}.`);
    }
    const place = `${url.protocol}//${url.host}`;
    const description = `is unreachable at ${place}: ${reason}. Check that it is running there.`;
    return this.#workerFault("unreachable", "upstreamFailed", description);
  }

  timedOut(setting: keyof Upstream["timeouts"]): ApiError {
    const seconds = this.#upstream.timeouts[setting];
    const description = `sent nothing for ${seconds} s. Raise timeouts.${setting} if it is just slow.`;
    return this.slow(description);
  }

  slow(description: string): ApiError {
    return this.#workerFault("silent", "upstreamTimeout", description);
  }

  /**
   * The error for a stream that ended with no finish reason, or with one that means the engine gave
   * up.
   */
  unfinished(reason?: string): ApiError {
    return this.cutShort(
      reason
        ? `gave up with finish_reason ${quote(reason)}.`
        : "ended its stream before the model had finished.",
    );
  }

  cutShort(description: string): ApiError {
    return this.#workerFault("failed", "upstreamFailed", description);
  }

  /** The error for a request that was not sent, because no access token could be had for it. */
  noCredentials(description: string): ApiError {
    return this.#workerFault("unfit", "upstreamFailed", description);
  }

  overflow(reason: string): ApiError {
    const description = `cannot fit this context into the model's window: ${reason}`;
    return this.#error("contextOverflow", description, { param: "input" });
  }

  /** The error for a reply that cannot be used. It does not count against the worker's health. */
  failure(description: string): ApiError {
    return this.#error("upstreamFailed", description);
  }

  /** Throws when the upstream has sent more than a limit allows. */
  checkLimit(name: Extract<keyof Limits, `upstream_${string}`>, amount: number): void {
    const limit = this.#limits[name];
    if (amount > limit) throw this.failure(`sent more than limits.${name} (${limit}) allows.`);
  }

  /** Parses a frame or a body that the upstream sent, and fails if it does not fit the schema. */
  parse<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
    const parsed = parseFast(schema, value);
    if (!parsed.success) throw this.malformed(parsed.error);
    return parsed.data;
  }

  malformed(error: z.ZodError): ApiError {
    const path = formatPath(error.issues[0]?.path ?? []);
    return this.failure(`sent a reply with an unreadable '${path}'. Check its protocol.`);
  }

  mismatch(description: string): RetryableError {
    const message = this.#toMessage(
      `contradicted its own stream: ${description}. No call was released. Try again, or set ` +
        "'stream_tools: false' for this upstream.",
    );
    return new RetryableError("repeat", "streamMismatch", message);
  }

  #read(body: unknown): ReportedError {
    return { ...readReportedError(body), ...this.#upstream.definition.readError?.(body) };
  }

  #classifyAnswer(status: number, reported: ReportedError, url: URL, retryDelay?: RetryDelay) {
    if (status === 404 && matchesAny(REJECTED_MEDIA, reported.message)) {
      return this.#classify(status, reported, "answered 404");
    }
    if (status === 404 && /model/i.test(`${reported.code} ${reported.message}`)) {
      const description = `does not have this model: ${reported.message}`;
      return this.#workerFault("unfit", "modelNotFound", description, { param: "model" });
    }
    if (status === 404 || status === 405 || status < 400) {
      const description = `answered ${status} at ${url.origin}${url.pathname}. Check its URL and protocol.`;
      return this.#workerFault("unfit", "upstreamFailed", description);
    }
    return this.#classify(status, reported, `answered ${status}`, retryDelay);
  }

  /**
   * Classifies by the status first, and reads the message only where the status leaves the cause
   * open.
   */
  #classify(
    status: number,
    reported: ReportedError,
    what: string,
    retryDelay = reported.retryDelay,
  ): ApiError {
    const { message, type } = reported;
    const [code, param] = [reported.code, reported.param].map((each) => each && this.#redact(each));
    const description = `${what}: ${message}`;
    const failed = () =>
      this.#workerFault("failed", "upstreamFailed", description, { code, retryDelay });

    if (status === 401 || reported.isBadKey) {
      // Providers quote both ends of the key in this message, so it is not passed on.
      if (this.#upstream.forwardsKey)
        return this.#error("invalidKey", `refused your key (${status}).`);
      const setting = this.#upstream.settings.google_credentials ? "google_credentials" : "api_key";
      const hint = `refused Callsign's credentials (${status}). Check this upstream's ${setting}.`;
      return this.#workerFault("unfit", "upstreamRefused", hint, { code });
    }
    if (status === 402 || reported.isUnpaid) {
      // OpenAI's clients expect an account without credit to be a 429 with this code.
      const details = { code: "insufficient_quota" };
      if (this.#upstream.forwardsKey) return this.#error("upstreamRateLimit", description, details);
      return this.#workerFault("unpaid", "upstreamRateLimit", description, details);
    }
    if (status === 413 && RATE_LIMITED.test(code ?? "")) {
      // Groq answers this when one request exceeds the account's limit on tokens per minute.
      return this.#workerFault("too_large", "upstreamRefused", description);
    }
    if (BUSY_STATUSES.includes(status) || RATE_LIMITED.test(code ?? "")) {
      return this.#workerFault("busy", "upstreamRateLimit", description, { code, retryDelay });
    }
    if (status === 408 || status === 504) return this.slow(description);
    if (status >= 500 && matchesAny(QUEUE_FULL, message)) {
      return this.#workerFault("busy", "upstreamRateLimit", description, { retryDelay });
    }
    if (UNAVAILABLE_STATUSES.includes(status)) return failed();

    // Schemas are tested first: such a refusal may quote descriptions that match any other pattern.
    const isRefusal = status < 500 || matchesAny(REFUSED_WITH_500, message);
    if (isRefusal && matchesAny(REJECTED_SCHEMA, message)) {
      return this.#error("upstreamRefused", description, { code, param });
    }
    if (matchesAny(OVERFLOW, `${code} ${type} ${message}`)) return this.overflow(message);
    if (matchesAny(REJECTED_MEDIA, message)) {
      const fullMessage = this.#toMessage(description);
      return new RetryableError("drop_old_media", "upstreamRefused", fullMessage, { code, param });
    }
    if (!isRefusal) return failed();

    if (matchesAny(REJECTED_STATE, `${code} ${message}`)) {
      const fullMessage = this.#toMessage(description);
      return new RetryableError("drop_native_state", "upstreamRefused", fullMessage, {
        code,
        param,
      });
    }
    // Clients retry every 5xx, Codex thirty times. A 400 tells them that a retry cannot succeed.
    return this.#error("upstreamRefused", description, { code, param });
  }

  #workerFault(
    failure: FailureKind,
    kind: ErrorKind,
    description: string,
    details?: WorkerErrorDetails,
  ): ApiError {
    return new WorkerError(failure, kind, this.#toMessage(description), details);
  }

  #error(kind: ErrorKind, description: string, details?: ErrorDetails): ApiError {
    return new ApiError(kind, this.#toMessage(description), details);
  }

  /** The secrets are listed anew each time, because access tokens are renewed. */
  #redact(text: string): string {
    return prefixRedactor(secretsOf(this.#upstream))(text);
  }

  #toMessage(description: string): string {
    const { name } = this.#upstream;
    const safe = this.#redact(description);
    const cut = safe.length > MAX_MESSAGE_LENGTH ? `${safe.slice(0, MAX_MESSAGE_LENGTH)}…` : safe;
    return `Upstream '${name}' ${cut}`;
  }
}
