import type { JsonObject } from "../../../base/json.ts";
import { messageOf, quote } from "../../../protocol/errors.ts";
import { mintId } from "../../../protocol/ids.ts";
import { type InputItem, isCompactionTrigger } from "../../../protocol/items.ts";
import { isPrewarm } from "../../../protocol/request.ts";
import type { FrontendDependencies } from "../../frontend.ts";
import type { Lane, Order } from "./frames.ts";
import type { Latest } from "./lanes.ts";
import { parseSteer } from "./parse-steer.ts";
import type { Wire } from "./wire.ts";

const MAX_QUEUED = 32;

type SteerDependencies = Pick<FrontendDependencies, "limits" | "observe">;

interface Fault {
  code:
    | "invalid_input"
    | "response_not_found"
    | "steering_not_supported"
    | "too_many_pending_steers"
    | "response_already_completed"
    | "response_not_active"
    | "successor_creation_failed";
  message: string;
}

/** A response that is on this connection. */
export interface Target {
  id: string;
  lane: Lane;
  order: Order;
  /** Why it is too late to steer it. */
  closed?: Fault;
}

export interface Steer {
  id: string;
  target: Target;
  /** As the client wrote it, for a failure to give back. */
  given: unknown;
  input: InputItem[];
  bytes: number;
  wasCalledPending: boolean;
}

/** The steers that a connection has accepted and not yet applied, and all that is said of them. */
export class Steers {
  readonly #wire: Wire;
  readonly #dependencies: SteerDependencies;
  #queued: Steer[] = [];
  /** Their own count, so that a response's events are numbered as they are over SSE. */
  #sequence = 0;

  constructor(wire: Wire, dependencies: SteerDependencies) {
    this.#wire = wire;
    this.#dependencies = dependencies;
  }

  submit(frame: JsonObject, bytes: number, target: Target | undefined): void {
    const { previous_response_id, input: given } = frame;
    const refuse = (fault: Fault) =>
      this.#sendFailure({ previous_response_id, input: given }, target?.lane, fault);

    let input: InputItem[];
    try {
      input = parseSteer(frame, this.#dependencies.limits);
    } catch (error) {
      refuse({ code: "invalid_input", message: messageOf(error) });
      return;
    }

    const fault = target && (unsteerable(target.order) ?? target.closed ?? this.#noRoom(bytes));
    if (!target || fault) {
      refuse(fault ?? notHere(String(previous_response_id)));
      return;
    }

    const steer = { id: mintId("steer"), target, given, input, bytes, wasCalledPending: false };
    this.#queued.push(steer);
    this.#send("accepted", target.lane, { steer: nameOf(steer) });
  }

  waitFor(responseId: string | undefined): boolean {
    return this.#queued.some(({ target }) => target.id === responseId);
  }

  /** Takes steers out of the queue, in the order of their arrival. */
  take(isWanted: (target: Target) => boolean): Steer[] {
    const taken = this.#queued.filter(({ target }) => isWanted(target));
    this.#queued = this.#queued.filter((steer) => !taken.includes(steer));
    return taken;
  }

  /** Tells each steer of this response, once, what it is waiting for. */
  announcePending({ id, lane, required }: Latest): void {
    for (const steer of this.#queued) {
      if (steer.target.id !== id || steer.wasCalledPending) continue;
      steer.wasCalledPending = true;
      this.#send("pending", lane, {
        steer: nameOf(steer),
        reason: "waiting_for_required_input",
        required_input: required,
      });
    }
  }

  fail(steers: Steer[], fault: Fault): void {
    for (const steer of steers) {
      this.#sendFailure({ ...nameOf(steer), input: steer.given }, steer.target.lane, fault);
    }
  }

  #noRoom(bytes: number): Fault | undefined {
    const { body_bytes } = this.#dependencies.limits;
    const total = this.#queued.reduce((sum, steer) => sum + steer.bytes, bytes);
    if (this.#queued.length < MAX_QUEUED && total <= body_bytes) return undefined;
    return {
      code: "too_many_pending_steers",
      message: `At most ${MAX_QUEUED} steers, of ${body_bytes} bytes in all, can wait. Send it later.`,
    };
  }

  #sendFailure(steer: object, lane: Lane, fault: Fault): void {
    this.#send("failed", lane, { steer, error: { type: "invalid_request_error", ...fault } });
  }

  #send(event: "accepted" | "pending" | "failed", lane: Lane, fields: object): void {
    this.#dependencies.observe({ type: "steer_answered", outcome: event });
    this.#wire.send({
      type: `response.steer.${event}`,
      sequence_number: this.#sequence++,
      ...fields,
      stream_id: lane,
    });
  }
}

function nameOf({ id, target }: Steer) {
  return { id, previous_response_id: target.id };
}

function notHere(id: string): Fault {
  return {
    code: "response_not_found",
    message:
      `The response ${quote(id)} is neither running on this connection nor the latest of a ` +
      "lane. Send the input in a response.create.",
  };
}

function unsteerable({ request, isWarmUp }: Order): Fault | undefined {
  const compacts = request.context_management?.length || request.input?.some(isCompactionTrigger);
  const trait =
    (isWarmUp && "has 'generate: false'") ||
    (isPrewarm(request) && "only fills the prompt cache") ||
    (request.conversation && "belongs to a conversation") ||
    (compacts && "may compact its context");
  if (!trait) return undefined;

  const message = `A response that ${trait} cannot be steered. Send a response.create.`;
  return { code: "steering_not_supported", message };
}
