import type { FastifyRequest } from "fastify";
import type { StreamEvent } from "../../protocol/events.ts";
import type { TurnResult } from "../../turn/run-turn.ts";
import { askerOf } from "../model-request.ts";
import { serveTurn } from "../serve-turn.ts";
import type { Services } from "../services.ts";
import type { Lane, Order } from "./frames.ts";
import type { Lanes } from "./lanes.ts";
import type { Steer, Steers, Target } from "./steers.ts";
import { stoppingBetweenItems } from "./stop-between-items.ts";
import type { Wire } from "./wire.ts";

/** What the turns of one connection share. */
export interface Line {
  handshake: FastifyRequest;
  services: Services;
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
    const { handshake, services, wire, lanes, steers } = this.#line;
    const { request, isWarmUp } = order;
    const steered = applied.flatMap(({ input }) => input);
    const input = steered.length > 0 ? [...steered, ...(request.input ?? [])] : request.input;

    return serveTurn({ ...request, input }, askerOf(handshake, this.#controller), services, {
      stream: {
        pacing: services.pacing,
        send: (event) => this.#send(event, order),
        backlog: () => wire.backlog(),
      },
      adapt: (setting) => ({
        ...setting,
        isWarmUp,
        store: lanes.over(setting.store),
        itinerary: stoppingBetweenItems(setting.itinerary, () => steers.waitFor(this.target?.id)),
      }),
    });
  }

  cancel(): void {
    this.#controller.abort();
  }

  #send(event: StreamEvent, order: Order): void {
    const { lane } = this;
    const { wire, services } = this.#line;
    if (event.response) this.target ??= { id: event.response.id, lane, order };

    const spelt = services.dialect.event(event);
    wire.send(lane === undefined ? spelt : { ...spelt, stream_id: lane });
  }
}
