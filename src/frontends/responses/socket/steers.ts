import type { JsonObject } from "../../../base/json.ts";
import { messageOf, quote } from "../../../protocol/errors.ts";
import { mintId } from "../../../protocol/ids.ts";
import { type InputItem, isCompactionTrigger } from "../../../protocol/items.ts";
import { isPrewarm } from "../../../protocol/request.ts";
import { sizeOfValue } from "../../../turn/memory.ts";
import type { FrontendDependencies } from "../../frontend.ts";
import type { CreateCommand, Lane } from "./frames.ts";
import { parseSteer } from "./frames.ts";
import type { JsonSocket } from "./json-socket.ts";
import type { LatestResponse } from "./lanes.ts";

const MAX_QUEUED = 32;

type SteerDependencies = Pick<FrontendDependencies, "limits" | "observe">;

interface SteerError {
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

/** A response on this connection that a steer can name. */
export interface SteerTarget {
  id: string;
  lane: Lane;
  command: CreateCommand;
  /** Set if it is too late to steer the response, and says why. */
  closed?: SteerError;
}

/** A user's input that is to interrupt a response, and to be applied in its successor. */
export interface Steer {
  id: string;
  target: SteerTarget;
  /** The input as the client sent it, which a failure event echoes. */
  rawInput: unknown;
  input: InputItem[];
  /** The length of its message, and its size in memory. */
  bytes: number;
  size: number;
  wasReportedPending: boolean;
}

/** Holds the steers that a connection has accepted but not yet applied, and sends their events. */
export class Steers {
  readonly #socket: JsonSocket;
  readonly #dependencies: SteerDependencies;
  #queued: Steer[] = [];
  /** Steer events have their own sequence, so that a response's events are numbered as over SSE. */
  #sequence = 0;

  constructor(socket: JsonSocket, dependencies: SteerDependencies) {
    this.#socket = socket;
    this.#dependencies = dependencies;
  }

  submit(frame: JsonObject, bytes: number, target: SteerTarget | undefined): void {
    const { previous_response_id, input: rawInput } = frame;
    const refuse = (failure: SteerError) =>
      this.#sendFailure({ previous_response_id, input: rawInput }, target?.lane, failure);

    let input: InputItem[];
    try {
      input = parseSteer(frame, this.#dependencies.limits);
    } catch (error) {
      refuse({ code: "invalid_input", message: messageOf(error) });
      return;
    }

    const failure =
      target && (checkSteerable(target.command) ?? target.closed ?? this.#checkCapacity(bytes));
    if (!target || failure) {
      refuse(failure ?? responseNotFound(String(previous_response_id)));
      return;
    }

    const steer = {
      id: mintId("steer"),
      target,
      rawInput,
      input,
      bytes,
      size: sizeOfValue(rawInput),
      wasReportedPending: false,
    };
    this.#queued.push(steer);
    this.#send("accepted", target.lane, { steer: referenceTo(steer) });
  }

  get bytes(): number {
    return this.#queued.reduce((sum, steer) => sum + steer.size, 0);
  }

  hasQueuedFor(responseId: string | undefined): boolean {
    return this.#queued.some(({ target }) => target.id === responseId);
  }

  /** Takes steers out of the queue, in the order of their arrival. */
  take(isWanted: (target: SteerTarget) => boolean): Steer[] {
    const taken = this.#queued.filter(({ target }) => isWanted(target));
    this.#queued = this.#queued.filter((steer) => !taken.includes(steer));
    return taken;
  }

  /**
   * Sends `response.steer.pending`, once for each steer of this response, with the input it needs.
   */
  announcePending({ id, lane, required }: LatestResponse): void {
    for (const steer of this.#queued) {
      if (steer.target.id !== id || steer.wasReportedPending) continue;
      steer.wasReportedPending = true;
      this.#send("pending", lane, {
        steer: referenceTo(steer),
        reason: "waiting_for_required_input",
        required_input: required,
      });
    }
  }

  fail(steers: Steer[], failure: SteerError): void {
    for (const steer of steers) {
      this.#sendFailure(
        { ...referenceTo(steer), input: steer.rawInput },
        steer.target.lane,
        failure,
      );
    }
  }

  #checkCapacity(bytes: number): SteerError | undefined {
    const { body_bytes } = this.#dependencies.limits;
    const total = this.#queued.reduce((sum, steer) => sum + steer.bytes, bytes);
    if (this.#queued.length < MAX_QUEUED && total <= body_bytes) return undefined;
    return {
      code: "too_many_pending_steers",
      message: `At most ${MAX_QUEUED} steers, of ${body_bytes} bytes in all, can wait. Send it later.`,
    };
  }

  #sendFailure(steer: object, lane: Lane, failure: SteerError): void {
    this.#send("failed", lane, { steer, error: { type: "invalid_request_error", ...failure } });
  }

  #send(event: "accepted" | "pending" | "failed", lane: Lane, fields: object): void {
    this.#dependencies.observe({ type: "steer_answered", outcome: event });
    this.#socket.send({
      type: `response.steer.${event}`,
      sequence_number: this.#sequence++,
      ...fields,
      stream_id: lane,
    });
  }
}

function referenceTo({ id, target }: Steer) {
  return { id, previous_response_id: target.id };
}

function responseNotFound(id: string): SteerError {
  return {
    code: "response_not_found",
    message:
      `The response ${quote(id)} is neither running on this connection nor the latest of a ` +
      "lane. Send the input in a response.create.",
  };
}

function checkSteerable({ request, isWarmUp }: CreateCommand): SteerError | undefined {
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
