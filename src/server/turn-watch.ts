import type { TurnReport } from "../protocol/console.ts";
import { type ApiError, toApiError } from "../protocol/errors.ts";
import { mintId } from "../protocol/ids.ts";
import { type Item, isCall } from "../protocol/items.ts";
import type { CreateRequest } from "../protocol/request.ts";
import { unixTime } from "../protocol/response.ts";
import type { Dispatch } from "../routing/dispatch.ts";
import type { Repair } from "../turn/repairs.ts";
import type { EventSink, TurnResult } from "../turn/run-turn.ts";
import type { Asker } from "./model-request.ts";
import { logError } from "./send-error.ts";
import type { Services } from "./services.ts";
import type { Trace, TraceFacts } from "./traces/trace.ts";

interface WatchedTurn {
  request: CreateRequest;
  asker: Asker;
  dispatch: Dispatch;
  /** When its request arrived, by `performance.now()`. */
  startedAt: number;
}

/** Follows one turn for all who want to know how it went: log, metrics, console and trace. */
export class TurnWatch {
  /** The types of the hosted tools that nothing serves. */
  omittedTools: string | undefined;
  readonly #turn: WatchedTurn;
  readonly #services: Services;
  readonly #repairs = new Set<Repair>();
  readonly #trace: Trace | undefined;
  #firstOutputMs: number | undefined;
  #isStreamed = false;

  constructor(turn: WatchedTurn, services: Services) {
    const { request, asker, dispatch } = turn;
    const { secretsFor } = services.current;
    const { key } = asker.caller;

    this.#turn = turn;
    this.#services = services;
    this.#trace = services.traces.begin(request, () =>
      [...secretsFor(asker.tenant), key ?? []].flat(),
    );
    dispatch.overhear = this.#trace?.overhear;
  }

  /** The same stream, which the trace also hears. */
  overhearing(stream: EventSink | undefined): EventSink | undefined {
    const trace = this.#trace;
    if (!trace || !stream) return stream;

    this.#isStreamed = true;
    return {
      pacing: stream.pacing,
      backlog: () => stream.backlog(),
      send: (event) => {
        trace.told("event", this.#services.dialect.event(event));
        stream.send(event);
      },
    };
  }

  readonly repaired = (kind: Repair): void => {
    if (!this.#repairs.has(kind)) this.#trace?.repaired(kind);
    this.#repairs.add(kind);
  };

  readonly outputBegan = (): void => {
    this.#firstOutputMs ??= performance.now() - this.#turn.startedAt;
  };

  readonly report = (): TurnReport => {
    const { dispatch, startedAt } = this.#turn;
    return {
      upstream: dispatch.route.name,
      worker: dispatch.worker?.id,
      first_output_ms: this.#firstOutputMs && Math.round(this.#firstOutputMs),
      total_ms: Math.round(performance.now() - startedAt),
      repairs: [...this.#repairs],
    };
  };

  /** The turn has failed before its response began. */
  refused(cause: unknown): void {
    const error = toApiError(cause);
    // An outage fails requests before their responses begin, and must show all the same.
    if (error.status >= 429) this.#services.metrics.traffic.turnFailed(this.#upstream);

    // A request that reached no upstream writes nothing, and its error says all there is to say.
    if (!this.#trace?.hasExchange) return;
    this.#endTrace({ id: mintId("trace"), status: "failed", stored: false }, error);
  }

  ended(result: TurnResult): void {
    const { response, error, unstored } = result;
    const { metrics, dialect } = this.#services;

    metrics.traffic.turnEnded(this.#upstream, response, this.#firstOutputMs);
    metrics.activity.turnEnded(this.#turn.dispatch.worker, this.#firstOutputMs, this.#repairs.size);
    this.#log(result);

    if (!this.#isStreamed) this.#trace?.told("response", dialect.response(response));
    const stored = response.store && !unstored;
    this.#endTrace({ id: response.id, status: response.status, stored }, error, response.output);
  }

  get #upstream(): string {
    return this.#turn.dispatch.route.name;
  }

  #endTrace(
    outcome: Pick<TraceFacts, "id" | "status" | "stored">,
    error?: ApiError,
    output: Item[] = [],
  ): void {
    if (!this.#trace) return;
    const { request, asker } = this.#turn;

    this.#services.traces.end(
      this.#trace,
      asker.tenant,
      {
        ...outcome,
        request_id: asker.requestId,
        created_at: unixTime(),
        model: request.model,
        error: error?.message,
        repairs: [...this.#repairs],
      },
      output.filter(isCall).map(({ call_id }) => call_id),
    );
  }

  #log({ response, error, unstored }: TurnResult): void {
    const { asker, dispatch, startedAt } = this.#turn;
    const { log, tenant } = asker;
    const fields = {
      response_id: response.id,
      tenant,
      model: response.model,
      input_tokens: response.usage?.input_tokens,
      output_tokens: response.usage?.output_tokens,
      upstream: this.#upstream,
      worker: dispatch.worker?.label,
      ms: Math.round(performance.now() - startedAt),
      repairs: this.#repairs.size > 0 ? [...this.#repairs] : undefined,
      omitted_tools: this.omittedTools,
    };

    if (error) logError(log, error, fields);
    else log.info(fields, `Response ${response.status}`);
    if (unstored) log.error({ response_id: response.id, err: unstored }, "Response not stored");
  }
}
