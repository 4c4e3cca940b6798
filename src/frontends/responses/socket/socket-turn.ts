import type { FastifyRequest } from "fastify";
import type { StreamEvent } from "../../../protocol/events.ts";
import { isLifecycleEvent } from "../../../protocol/events.ts";
import type { MemoryAccount } from "../../../turn/memory.ts";
import type { TurnResult } from "../../../turn/ports.ts";
import { contextOf } from "../../http/request-context.ts";
import type { ResponsesDependencies } from "../responses-frontend.ts";
import type { CreateCommand, Lane } from "./frames.ts";
import type { JsonSocket } from "./json-socket.ts";
import type { Lanes } from "./lanes.ts";
import type { Steer, Steers, SteerTarget } from "./steers.ts";

export type SocketDependencies = Pick<
  ResponsesDependencies,
  "gateway" | "limits" | "timings" | "dialect" | "socketLifetimeMs" | "identify" | "observe"
>;

/** What the turns of one connection share. */
export interface SocketContext {
  handshake: FastifyRequest;
  dependencies: SocketDependencies;
  socket: JsonSocket;
  lanes: Lanes;
  steers: Steers;
}

/** Runs one response, and sends its events over the WebSocket. */
export class SocketTurn {
  readonly lane: Lane;
  /** The response as a target for steers. It is set once the client has been sent its id. */
  target: SteerTarget | undefined;
  readonly #context: SocketContext;
  readonly #controller = new AbortController();

  constructor(context: SocketContext, lane: Lane) {
    this.#context = context;
    this.lane = lane;
  }

  /** Runs the create with these steers ahead of its input. Throws if the request is refused. */
  run(command: CreateCommand, applied: Steer[], memory: MemoryAccount): Promise<TurnResult> {
    const { handshake, dependencies, socket, lanes, steers } = this.#context;
    const { request, isWarmUp } = command;
    const steered = applied.flatMap(({ input }) => input);
    const input = steered.length > 0 ? [...steered, ...(request.input ?? [])] : request.input;

    for (const { size } of applied) memory.charge(size);

    return dependencies.gateway.runTurn(
      { ...request, input },
      { ...contextOf(handshake, this.#controller), memory },
      {
        history: lanes,
        sink: {
          timings: dependencies.timings,
          send: (event) => this.#send(event, command),
          backlog: () => socket.backlog(),
        },
        isSteered: () => steers.hasQueuedFor(this.target?.id),
        isWarmUp,
      },
    );
  }

  cancel(): void {
    this.#controller.abort();
  }

  #send(event: StreamEvent, command: CreateCommand): void {
    const { lane } = this;
    const { socket, dependencies } = this.#context;
    if (isLifecycleEvent(event)) this.target ??= { id: event.response.id, lane, command };

    const encoded = dependencies.dialect.event(event);
    socket.send(lane === undefined ? encoded : { ...encoded, stream_id: lane });
  }
}
