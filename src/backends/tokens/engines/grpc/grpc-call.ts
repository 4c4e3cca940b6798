import { type ClientReadableStream, type ServiceError, status } from "@grpc/grpc-js";
import type { UpstreamErrors } from "../../../failures/upstream-errors.ts";
import type { Timeouts, Upstream } from "../../../upstream.ts";
import type { Listener } from "../../engine.ts";
import { httpStatusOf } from "./grpc-status.ts";
import { wrongService } from "./wrong-service.ts";

export interface CallOptions extends Partial<Pick<Listener, "signal" | "headers" | "backlog">> {
  /** Takes each message of the reply. What it throws ends the call. */
  onMessage(message: unknown): void;
  /** Fields of the request that are written already. */
  moreFields?: Buffer;
  /** The time-out that the first message is held to. */
  patience: keyof Timeouts;
  /** An engine that lacks the method then gives no messages, instead of a failure. */
  mayLack?: boolean;
}

interface Surroundings extends CallOptions {
  signal: AbortSignal;
  url: URL;
  errors: UpstreamErrors;
  upstream: Upstream;
}

/** One call to a gRPC engine. Messages are pushed on as they arrive, with no queue. */
export class GrpcCall {
  readonly ended: Promise<void>;
  readonly #stream: ClientReadableStream<unknown>;
  readonly #surroundings: Surroundings;
  #resolve = () => {};
  #reject: (error: unknown) => void = () => {};
  #timer: NodeJS.Timeout | undefined;
  #hasAnswered = false;
  #isSettled = false;

  constructor(stream: ClientReadableStream<unknown>, surroundings: Surroundings) {
    this.#stream = stream;
    this.#surroundings = surroundings;
    this.ended = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });

    stream.on("data", (message) => this.#onMessage(message));
    stream.on("error", (error: ServiceError) => this.#onError(error));
    stream.on("end", () => this.#succeed());
    surroundings.signal.addEventListener("abort", this.#onAbort);
    this.#expectWithin(surroundings.patience);
  }

  #onMessage(message: unknown): void {
    if (this.#isSettled) return;
    this.#hasAnswered = true;
    clearTimeout(this.#timer);
    try {
      this.#surroundings.onMessage(message);
    } catch (error) {
      this.#fail(error);
    }

    // The engine is not idle while it is kept waiting for a slow client.
    const backlog = this.#surroundings.backlog?.();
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
    const { errors, upstream, url, mayLack } = this.#surroundings;
    if (error.code === status.UNIMPLEMENTED) {
      if (mayLack) this.#succeed();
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

  #expectWithin(setting: keyof Timeouts): void {
    if (this.#isSettled) return;
    const { errors, upstream } = this.#surroundings;
    const milliseconds = upstream.timeouts[setting] * 1000;
    this.#timer = setTimeout(() => this.#fail(errors.timedOut(setting)), milliseconds);
  }

  readonly #onAbort = () => this.#fail(this.#surroundings.signal.reason);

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
    this.#surroundings.signal.removeEventListener("abort", this.#onAbort);
  }
}
