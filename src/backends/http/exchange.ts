import type { Dispatcher } from "undici";
import { parseJson } from "../../base/json.ts";
import type { ReplyWriter, Tap } from "../../turn/backend.ts";
import type { UpstreamErrors } from "../failures/upstream-errors.ts";
import { type ResponseHeaders, type RetryDelay, retryDelayIn } from "../failures/worker-error.ts";

const MAX_ERROR_BYTES = 64 * 1024;

/** How long a connection may take to finish after its reply has ended, so that it can be reused. */
const LINGER_MS = 1000;

/** Receives the body of a 2xx answer. An error that it throws ends the exchange. */
export interface ByteSink {
  write(chunk: Buffer): void;
  end(): void;
  /** Whether the reply has ended, even if its connection has not. */
  readonly isDone: boolean;
  /** Whether the model has finished, so that a broken connection costs only the token counts. */
  readonly isWhole: boolean;
}

export interface ExchangeOptions {
  url: URL;
  signal: AbortSignal;
  reply: Pick<ReplyWriter, "backlog"> & { accepted(headers: ResponseHeaders): void };
  sink: ByteSink;
  errors: UpstreamErrors;
  tap?: Tap;
}

/** One request to an upstream. Bytes are pushed to the sink as they arrive, with no queue. */
export class HttpExchange implements Dispatcher.DispatchHandler {
  readonly ended: Promise<void>;
  readonly #options: ExchangeOptions;
  #resolve = () => {};
  #reject: (error: unknown) => void = () => {};
  #controller: Dispatcher.DispatchController | undefined;
  #status = 0;
  #retryDelay: RetryDelay | undefined;
  #errorBody: Buffer = Buffer.alloc(0);
  #linger: NodeJS.Timeout | undefined;
  #isSettled = false;

  constructor(options: ExchangeOptions) {
    this.#options = options;
    this.ended = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    options.signal.addEventListener("abort", this.#onAbort);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#isSettled) this.#disconnect();
  }

  onResponseStart(
    _: Dispatcher.DispatchController,
    status: number,
    headers: ResponseHeaders,
  ): void {
    if (status < 200) return;
    this.#status = status;
    this.#options.tap?.answered(status);
    if (this.#isAccepted) this.#options.reply.accepted(headers);
    else this.#retryDelay = retryDelayIn(headers);
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (this.#isSettled) return;
    this.#options.tap?.received(chunk);
    if (!this.#isAccepted) {
      this.#errorBody = Buffer.concat([this.#errorBody, chunk]);
      if (this.#errorBody.length > MAX_ERROR_BYTES) this.#fail(this.#refusal());
      return;
    }

    const { sink, reply } = this.#options;
    try {
      sink.write(chunk);
    } catch (error) {
      this.#fail(error);
      return;
    }

    if (sink.isDone) {
      this.#linger = setTimeout(() => this.#disconnect(), LINGER_MS).unref();
      this.#succeed();
      return;
    }
    const backlog = reply.backlog();
    if (backlog) {
      controller.pause();
      void backlog.then(() => this.#controller?.resume());
    }
  }

  onResponseEnd(): void {
    this.#controller = undefined;
    clearTimeout(this.#linger);
    if (this.#isSettled) return;

    try {
      if (!this.#isAccepted) throw this.#refusal();
      this.#options.sink.end();
      this.#succeed();
    } catch (error) {
      this.#fail(error);
    }
  }

  onResponseError(_: Dispatcher.DispatchController, cause: Error): void {
    this.#controller = undefined;
    if (this.#isSettled) return;

    const { sink, errors, url } = this.#options;
    if (sink.isWhole) this.#succeed();
    else if (this.#status !== 0 && !this.#isAccepted) this.#fail(this.#refusal());
    else this.#fail(errors.fromTransport(cause, url, this.#isAccepted));
  }

  /** The HTTP status, or zero until the worker has answered. */
  get status(): number {
    return this.#status;
  }

  get #isAccepted(): boolean {
    return this.#status >= 200 && this.#status < 300;
  }

  #refusal(): Error {
    const { errors, url } = this.#options;
    return errors.fromStatus(this.#status, jsonOrText(this.#errorBody), url, this.#retryDelay);
  }

  readonly #onAbort = () => this.#fail(this.#options.signal.reason);

  #succeed(): void {
    this.#settle();
    this.#resolve();
  }

  #fail(error: unknown): void {
    this.#settle();
    this.#reject(error);
    this.#disconnect();
  }

  #settle(): void {
    this.#isSettled = true;
    this.#options.signal.removeEventListener("abort", this.#onAbort);
  }

  /** Closing the connection is what makes an engine stop generating. */
  #disconnect(): void {
    this.#controller?.abort(new Error("The reply is no longer wanted"));
  }
}

function jsonOrText(body: Buffer): unknown {
  const text = body.toString();
  const value = parseJson(text);
  return value === undefined ? text : value;
}
