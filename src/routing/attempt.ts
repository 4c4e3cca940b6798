import type { Forwarded, Reply, Tap } from "../turn/backend.ts";
import type { Route, Stop } from "../turn/itinerary.ts";
import type { Worker } from "./worker.ts";

/** One try on one worker. */
export interface Attempt {
  worker: Worker;
  route: Route;
  headers: Forwarded;
  tap?: Tap;
  /** Adds to a signal that it aborts if the worker is found dead while this still waits for it. */
  guard(signal: AbortSignal): AbortSignal;
  /** The worker has begun to produce output. */
  heard(): void;
}

/** An attempt as the run loop knows it. */
export function toStop({ worker, route, headers, tap, guard, heard }: Attempt): Stop {
  const { backend } = worker.connection;

  function hearing<Start, Writer>(open: (start: Start) => Writer) {
    return (start: Start) => {
      heard();
      return open(start);
    };
  }
  const watched = (reply: Reply): Reply => ({
    ...reply,
    openText: hearing(reply.openText),
    openCall: hearing(reply.openCall),
    openOther: hearing(reply.openOther),
  });

  return {
    route,
    workerId: worker.id,
    generate: (call, reply) =>
      backend.generate({ headers, tap, ...call, signal: guard(call.signal) }, watched(reply)),
    countTokens: async (call) => backend.countTokens?.({ ...call, headers }),
  };
}
