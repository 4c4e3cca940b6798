import type { FastifyRequest } from "fastify";
import type { StreamEvent } from "../../../protocol/events.ts";
import { isLifecycleEvent } from "../../../protocol/events.ts";
import type { TurnResult } from "../../../turn/ports.ts";
import { contextOf } from "../../http/request-context.ts";
import type { ResponsesDependencies } from "../responses-frontend.ts";
import type { Lane, Order } from "./frames.ts";
import type { Lanes } from "./lanes.ts";
import type { Steer, Steers, Target } from "./steers.ts";
import type { Wire } from "./wire.ts";

export type SocketDependencies = Pick<
  ResponsesDependencies,
  "gateway" | "limits" | "timings" | "dialect" | "socketLifetimeMs" | "identify" | "observe"
>;

/** What the turns of one connection share. */
export interface Line {
  handshake: FastifyRequest;
  dependencies: SocketDependencies;
  wire: Wire;
  lanes: Lanes;
  steers: Steers;
}

/** One response over a WebSocket. */
export class SocketTurn {
  readonly lane: Lane;
  /** Set once the client has been told the response's id. */
  target: Target | undefined;
  readonly #line: Line;
  readonly #controller = new AbortController();

  constructor(line: Line, lane: Lane) {
    this.#line = line;
    this.lane = lane;
  }

  /** Runs the order with these steers ahead of its input. It throws a refusal. */
  run(order: Order, applied: Steer[]): Promise<TurnResult> {
    const { handshake, dependencies, wire, lanes, steers } = this.#line;
    const { request, isWarmUp } = order;
    const steered = applied.flatMap(({ input }) => input);
    const input = steered.length > 0 ? [...steered, ...(request.input ?? [])] : request.input;

    return dependencies.gateway.runTurn(
      { ...request, input },
      contextOf(handshake, this.#controller),
      {
        history: lanes,
        sink: {
          timings: dependencies.timings,
          send: (event) => this.#send(event, order),
          backlog: () => wire.backlog(),
        },
        isSteered: () => steers.waitFor(this.target?.id),
        isWarmUp,
      },
    );
  }

  cancel(): void {
    this.#controller.abort();
  }

  #send(event: StreamEvent, order: Order): void {
    const { lane } = this;
    const { wire, dependencies } = this.#line;
    if (isLifecycleEvent(event)) this.target ??= { id: event.response.id, lane, order };

    const spelt = dependencies.dialect.event(event);
    wire.send(lane === undefined ? spelt : { ...spelt, stream_id: lane });
  }
}
