import type { OtherFields, OtherWriter } from "../backend.ts";
import { dropItem } from "../detached-writers.ts";
import { awaitsClient } from "../tools/client-calls.ts";
import type { HostedFunction, HostedJob } from "../tools/hosted-tool.ts";
import type { Stage } from "./stage.ts";

/** One call of the model in a turn with hosted tools, and what its reply has asked for. */
export interface HostedRound {
  /** By the name under which the model is offered each. */
  functions: Map<string, HostedFunction>;
  /** How many more hosted calls the response may make. */
  maxCalls: number;
  /** The calls to run once the reply has ended well. */
  jobs: HostedJob[];
  /** The reply made a call past `maxCalls`, which was dropped. */
  exceededLimit: boolean;
  /** The reply has a call that the client must run or approve. */
  awaitsClient: boolean;
}

/** Hands each call of a hosted function to its tool, which makes its own kind of item for it. */
export const routeHostedCalls: Stage = (next, { call, round }) => {
  if (!round) return undefined;
  // What an earlier attempt asked for is dropped together with its output.
  Object.assign(round, { jobs: [], exceededLimit: false, awaitsClient: false });
  let callCount = 0;

  const openOther = (item: OtherFields): OtherWriter => {
    round.awaitsClient ||= awaitsClient(item, call.tools);
    return next.openOther(item);
  };

  return {
    openOther,
    openCall(start) {
      const hosted = start.namespace ? undefined : round.functions.get(start.name);
      if (!hosted) {
        round.awaitsClient = true;
        return next.openCall(start);
      }

      round.exceededLimit ||= callCount >= round.maxCalls;
      if (round.exceededLimit) return dropItem();
      callCount++;
      return hosted.openCall({ openItem: openOther, enqueue: (job) => round.jobs.push(job) });
    },
  };
};
