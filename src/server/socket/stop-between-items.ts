import type { Tool } from "../../protocol/tools.ts";
import type { Generate, OtherWriter, Reply, TextWriter } from "../../turn/backend.ts";
import type { Itinerary } from "../../turn/itinerary.ts";
import { awaitsClient } from "../../turn/tools/tool-policy.ts";

/** An itinerary whose model calls end, as "steered", between two items once `isWanted`. */
export function stoppingBetweenItems(itinerary: Itinerary, isWanted: () => boolean): Itinerary {
  return {
    get route() {
      return itinerary.route;
    },
    travel: (journey) =>
      itinerary.travel({
        ...journey,
        attempt: (stop) =>
          journey.attempt({ ...stop, generate: stoppable(stop.generate, isWanted) }),
      }),
  };
}

function stoppable(generate: Generate, isWanted: () => boolean): Generate {
  return async (call, reply) => {
    if (isWanted()) return { reason: "steered" };

    const gate = new Gate(isWanted);
    try {
      const ending = await generate(call, gate.before(reply, call.tools));
      if (!gate.isShut) return ending;
    } catch (error) {
      if (!gate.isShut) throw error;
    }
    return { reason: "steered" };
  };
}

/** Lets a backend open items until it is time to stop, and all that it has opened is whole. */
class Gate {
  isShut = false;
  readonly #isWanted: () => boolean;
  readonly #unfinished = new Set<object>();
  /** Only the end of a reply shows a call to be whole, and the steer must await its output. */
  #hasCall = false;

  constructor(isWanted: () => boolean) {
    this.#isWanted = isWanted;
  }

  before(reply: Reply, tools: Tool[]): Reply {
    return {
      ...reply,
      openText: (start) => {
        this.#pass();
        return this.#watchText(reply.openText(start));
      },
      openCall: (start) => {
        this.#pass();
        this.#hasCall = true;
        return reply.openCall(start);
      },
      openOther: (item) => {
        const isForClient = awaitsClient(item, tools);
        // A hosted tool is running by the time that it is announced, and must not be cancelled.
        if (isForClient || this.isShut) this.#pass();
        this.#hasCall ||= isForClient;
        return this.#watchOther(reply.openOther(item));
      },
    };
  }

  /** A throw stops the backend in the middle of its read, and makes it abort the upstream call. */
  #pass(): void {
    this.isShut ||= !this.#hasCall && this.#unfinished.size === 0 && this.#isWanted();
    if (this.isShut) throw new Error("The reply was steered");
  }

  #watchText(writer: TextWriter): TextWriter {
    this.#unfinished.add(writer);
    return {
      native: writer.native,
      get isOpen() {
        return writer.isOpen;
      },
      get isEmpty() {
        return writer.isEmpty;
      },
      get phase() {
        return writer.phase;
      },
      set phase(phase) {
        writer.phase = phase;
      },
      startPart: (kind) => writer.startPart(kind),
      write: (kind, text, logprobs) => writer.write(kind, text, logprobs),
      annotate: (annotation) => writer.annotate(annotation),
      close: () => {
        this.#unfinished.delete(writer);
        writer.close();
      },
    };
  }

  #watchOther(writer: OtherWriter): OtherWriter {
    this.#unfinished.add(writer);
    return {
      native: writer.native,
      relay: (event) => writer.relay(event),
      close: (item) => {
        this.#unfinished.delete(writer);
        writer.close(item);
      },
    };
  }
}
