import { type ClientReadableStream, type ServiceError, status } from "@grpc/grpc-js";
import type { UpstreamErrors } from "../../../failures/upstream-errors.ts";
import type { Upstream, UpstreamTimeouts } from "../../../upstream.ts";
import type { TokenSink } from "../../engine.ts";
import { httpStatusOf, wrongService } from "./grpc-errors.ts";

export interface GrpcCallOptions
  extends Partial<Pick<TokenSink, "signal" | "headers" | "backlog">> {
  /** Receives each message of the reply. An error that it throws ends the call. */
  onMessage(message: unknown): void;
  /** Fields that are already encoded as protobuf, and are appended to the request. */
  moreFields?: Buffer;
  /** The time-out that applies until the first message. */
  timeout: keyof UpstreamTimeouts;
  /** If set, an engine that lacks the method gives no messages instead of an error. */
  isOptional?: boolean;
}

interface GrpcCallContext extends GrpcCallOptions {
  signal: AbortSignal;
  url: URL;
  errors: UpstreamErrors;
  upstream: Upstream;
}

/** One call to a gRPC engine. Messages are pushed on as they arrive, with no queue. */
export class GrpcCall {
  readonly ended: Promise<void>;
  readonly #stream: ClientReadableStream<unknown>;
  readonly #context: GrpcCallContext;
  #resolve = () => {};
  #reject: (error: unknown) => void = () => {};
  #timer: NodeJS.Timeout | undefined;
  #hasAnswered = false;
  #isSettled = false;

  constructor(stream: ClientReadableStream<unknown>, context: GrpcCallContext) {
    this.#stream = stream;
    this.#context = context;
    this.ended = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });

    stream.on("data", (message) => this.#onMessage(message));
    stream.on("error", (error: ServiceError) => this.#onError(error));
    stream.on("end", () => this.#succeed());
    context.signal.addEventListener("abort", this.#onAbort);
    this.#expectWithin(context.timeout);
  }

  #onMessage(message: unknown): void {
    if (this.#isSettled) return;
    this.#hasAnswered = true;
    clearTimeout(this.#timer);
    try {
      this.#context.onMessage(message);
    } catch (error) {
      this.#fail(error);
    }

    // The engine is not idle while it is kept waiting for a slow client.
    const backlog = this.#context.backlog?.();
    if (!backlog) {
      this.#expectWithin("idle");
      return;
    }
    this.#stream.pause();
    void backlog.then(() => {
      this.#expectWithin("idle");
      this.#stream.resume();
    });
  }

  #onError(error: ServiceError): void {
    const { errors, upstream, url, isOptional } = this.#context;
    if (error.code === status.UNIMPLEMENTED) {
      if (isOptional) this.#succeed();
      else this.#fail(wrongService(upstream));
      return;
    }

    const httpStatus = httpStatusOf(error);
    this.#fail(
      httpStatus === undefined
        ? errors.fromTransport(error.details, url, this.#hasAnswered)
        : errors.fromFrame({ message: error.details, status: httpStatus }),
    );
  }

  #expectWithin(setting: keyof UpstreamTimeouts): void {
    if (this.#isSettled) return;
    const { errors, upstream } = this.#context;
    const milliseconds = upstream.timeouts[setting] * 1000;
    this.#timer = setTimeout(() => this.#fail(errors.timedOut(setting)), milliseconds);
  }

  readonly #onAbort = () => this.#fail(this.#context.signal.reason);

  #succeed(): void {
    this.#settle();
    this.#resolve();
  }

  #fail(error: unknown): void {
    this.#settle();
    this.#reject(error);
    this.#stream.cancel();
  }

  #settle(): void {
    this.#isSettled = true;
    clearTimeout(this.#timer);
    this.#context.signal.removeEventListener("abort", this.#onAbort);
  }
}
