import type { ZodError } from "zod";
import { isJsonObject } from "../../base/json.ts";
import { secretHider } from "../../base/redact.ts";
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
import { type ReportedError, readComplaint } from "./complaint.ts";
import {
  matchesAny,
  OVERFLOW,
  QUEUE_FULL,
  REFUSED_WITH_500,
  REJECTED_MEDIA,
  REJECTED_SCHEMA,
  REJECTED_STATE,
} from "./patterns.ts";
import type { RetryDelay } from "./retry-after.ts";
import { type FailureKind, type FaultDetails, WorkerFault } from "./worker-fault.ts";

const MAX_MESSAGE_LENGTH = 1000;

const RATE_LIMITED = /^(rate_limit_exceeded|insufficient_quota)$/;

/** Too many requests. 498 is Groq's, for a flex tier that is full. */
const BUSY_STATUSES = [429, 498];

/** Anthropic's 529 is an overload. Whatever their text says, these are about the worker. */
const UNAVAILABLE_STATUSES = [503, 529];

const TIMEOUT_SETTINGS = new Map<unknown, keyof Upstream["timeouts"]>([
  ["UND_ERR_HEADERS_TIMEOUT", "first_byte"],
  ["UND_ERR_BODY_TIMEOUT", "idle"],
]);

/** Turns whatever an upstream does wrong into one error, classified by what the client should do. */
export class UpstreamErrors {
  readonly #upstream: Upstream;
  readonly #redact: (text: string) => string;
  readonly #limits: Limits;

  constructor(upstream: Upstream, limits: Limits) {
    this.#limits = limits;
    this.#upstream = upstream;
    this.#redact = secretHider(secretsOf(upstream));
  }

  /** An answer with an error status. `body` is parsed JSON, or else text. */
  fromStatus(status: number, body: unknown, url: URL, retryDelay?: RetryDelay): ApiError {
    const complaint = readComplaint(body);
    const general = this.#classifyAnswer(status, complaint, url, retryDelay);
    return this.#upstream.definition.classifyError?.(complaint, status, general) ?? general;
  }

  /** An error under HTTP 200: a frame of a stream, or a whole body. */
  fromFrame(frame: unknown): ApiError {
    const complaint = readComplaint(frame);
    const general = this.#classify(complaint.status ?? 500, complaint, "reported an error");
    return this.#upstream.definition.classifyError?.(complaint, 200, general) ?? general;
  }

  fromTransport(cause: unknown, url: URL, hasAnswered: boolean): ApiError {
    const timeout = TIMEOUT_SETTINGS.get(isJsonObject(cause) ? cause.code : undefined);
    if (timeout) return this.timedOut(timeout);

    const reason = messageOf(cause);
    if (hasAnswered) {
      return this.#trouble("dropped", "upstreamFailed", `broke off its reply: ${reason}.`);
    }
    const place = `${url.protocol}//${url.host}`;
    const fault = `is unreachable at ${place}: ${reason}. Check that it is running there.`;
    return this.#trouble("unreachable", "upstreamFailed", fault);
  }

  timedOut(setting: keyof Upstream["timeouts"]): ApiError {
    const seconds = this.#upstream.timeouts[setting];
    const fault = `sent nothing for ${seconds} s. Raise timeouts.${setting} if it is just slow.`;
    return this.slow(fault);
  }

  slow(fault: string): ApiError {
    return this.#trouble("silent", "upstreamTimeout", fault);
  }

  /** A stream has ended with no finish, or with a `reason` that is none of the model's. */
  unfinished(reason?: string): ApiError {
    return this.cutShort(
      reason
        ? `gave up with finish_reason ${quote(reason)}.`
        : "ended its stream before the model had finished.",
    );
  }

  cutShort(fault: string): ApiError {
    return this.#trouble("failed", "upstreamFailed", fault);
  }

  overflow(reason: string): ApiError {
    const fault = `cannot fit this context into the model's window: ${reason}`;
    return this.#error("contextOverflow", fault, { param: "input" });
  }

  /** `fault` completes the sentence "Upstream 'name' …". */
  failure(fault: string): ApiError {
    return this.#error("upstreamFailed", fault);
  }

  /** Throws when the upstream has sent more than a limit allows. */
  checkLimit(name: Extract<keyof Limits, `upstream_${string}`>, amount: number): void {
    const limit = this.#limits[name];
    if (amount > limit) throw this.failure(`sent more than limits.${name} (${limit}) allows.`);
  }

  malformed(error: ZodError): ApiError {
    const path = formatPath(error.issues[0]?.path ?? []);
    return this.failure(`sent a reply with an unreadable '${path}'. Check its protocol.`);
  }

  mismatch(fault: string): RetryableError {
    const message = this.#sentence(
      `contradicted its own stream: ${fault}. No call was released. Try again, or set ` +
        "'stream_tools: false' for this upstream.",
    );
    return new RetryableError("repeat", "streamMismatch", message);
  }

  #classifyAnswer(status: number, complaint: ReportedError, url: URL, retryDelay?: RetryDelay) {
    if (status === 404 && matchesAny(REJECTED_MEDIA, complaint.message)) {
      return this.#classify(status, complaint, "answered 404");
    }
    if (status === 404 && /model/i.test(`${complaint.code} ${complaint.message}`)) {
      const fault = `does not have this model: ${complaint.message}`;
      return this.#trouble("unfit", "modelNotFound", fault, { param: "model" });
    }
    if (status === 404 || status === 405 || status < 400) {
      const fault = `answered ${status} at ${url.origin}${url.pathname}. Check its URL and protocol.`;
      return this.#trouble("unfit", "upstreamFailed", fault);
    }
    return this.#classify(status, complaint, `answered ${status}`, retryDelay);
  }

  /** The status decides first. The text is read only where the status leaves the cause open. */
  #classify(
    status: number,
    complaint: ReportedError,
    what: string,
    retryDelay?: RetryDelay,
  ): ApiError {
    const { message, type } = complaint;
    const [code, param] = [complaint.code, complaint.param].map(
      (each) => each && this.#redact(each),
    );
    const fault = `${what}: ${message}`;
    const failed = () => this.#trouble("failed", "upstreamFailed", fault, { code, retryDelay });

    if (status === 401) {
      // Providers quote both ends of the key in this message, so it is not passed on.
      if (this.#upstream.forwardsKey) return this.#error("invalidKey", "refused your key (401).");
      const hint = "refused Callsign's credentials (401). Check this upstream's api_key.";
      return this.#trouble("unfit", "upstreamRefused", hint, { code });
    }
    if (status === 402) {
      // OpenAI's clients know an empty account as a 429 with this code.
      const details = { code: "insufficient_quota" };
      if (this.#upstream.forwardsKey) return this.#error("upstreamRateLimit", fault, details);
      return this.#trouble("unpaid", "upstreamRateLimit", fault, details);
    }
    if (status === 413 && RATE_LIMITED.test(code ?? "")) {
      // Groq answers this to a request that is larger than all of a minute's tokens.
      return this.#trouble("too_large", "upstreamRefused", fault);
    }
    if (BUSY_STATUSES.includes(status) || RATE_LIMITED.test(code ?? "")) {
      return this.#trouble("busy", "upstreamRateLimit", fault, { code, retryDelay });
    }
    if (status === 408 || status === 504) return this.slow(fault);
    if (status >= 500 && matchesAny(QUEUE_FULL, message)) {
      return this.#trouble("busy", "upstreamRateLimit", fault, { retryDelay });
    }
    if (UNAVAILABLE_STATUSES.includes(status)) return failed();

    // The refusal of a schema may quote it, and a description there can hold any words.
    const isRefusal = status < 500 || matchesAny(REFUSED_WITH_500, message);
    if (isRefusal && matchesAny(REJECTED_SCHEMA, message)) {
      return this.#error("upstreamRefused", fault, { code, param });
    }
    if (matchesAny(OVERFLOW, `${code} ${type} ${message}`)) return this.overflow(message);
    if (matchesAny(REJECTED_MEDIA, message)) {
      const sentence = this.#sentence(fault);
      return new RetryableError("drop_old_media", "upstreamRefused", sentence, { code, param });
    }
    if (!isRefusal) return failed();

    if (matchesAny(REJECTED_STATE, `${code} ${message}`)) {
      const sentence = this.#sentence(fault);
      return new RetryableError("drop_native_state", "upstreamRefused", sentence, { code, param });
    }
    // Clients retry every 5xx, Codex thirty times. A 400 tells them that it would be in vain.
    return this.#error("upstreamRefused", fault, { code, param });
  }

  #trouble(trouble: FailureKind, kind: ErrorKind, fault: string, details?: FaultDetails): ApiError {
    return new WorkerFault(trouble, kind, this.#sentence(fault), details);
  }

  #error(kind: ErrorKind, fault: string, details?: ErrorDetails): ApiError {
    return new ApiError(kind, this.#sentence(fault), details);
  }

  #sentence(fault: string): string {
    const { name } = this.#upstream;
    const safe = this.#redact(fault);
    const cut = safe.length > MAX_MESSAGE_LENGTH ? `${safe.slice(0, MAX_MESSAGE_LENGTH)}…` : safe;
    return `Upstream '${name}' ${cut}`;
  }
}
