import { setImmediate as afterThisRead } from "node:timers/promises";
import type { FastifyRequest } from "fastify";
import type { JsonObject } from "../../../base/json.ts";
import { ApiError, toApiError } from "../../../protocol/errors.ts";
import { logError } from "../../../telemetry/event-log.ts";
import { bodyTooLarge } from "../../http/json-body.ts";
import { OPENAI_CONVENTIONS } from "../../http/openai.ts";
import {
  type Address,
  addressOf,
  errorFrame,
  type Order,
  parseCreate,
  parseFrame,
} from "./frames.ts";
import { Lanes, type Latest } from "./lanes.ts";
import type { SocketDependencies } from "./socket-turn.ts";
import { type Line, SocketTurn } from "./socket-turn.ts";
import { Steers, type Target } from "./steers.ts";
import { WaitingCreates } from "./waiting-creates.ts";
import type { Wire } from "./wire.ts";

const NOWHERE: Address = { lane: undefined, parent: undefined };

/** A client's create, or the settings that an automatic successor inherits. */
type Job = Address & ({ frame: JsonObject } | { inherited: Order });

/** One connection: it runs one response at a time, and decides which is next. */
export class Session {
  readonly #line: Line;
  readonly #creates: WaitingCreates;
  #turn: SocketTurn | undefined;
  #isWorking = false;
  #isOver = false;
  /** Why the connection closes once its running response has ended. */
  #ending: ApiError | undefined;

  constructor(wire: Wire, handshake: FastifyRequest, dependencies: SocketDependencies) {
    const { limits, socketLifetimeMs } = dependencies;
    const lanes = new Lanes(limits.history_bytes);
    this.#line = { handshake, dependencies, wire, lanes, steers: new Steers(wire, dependencies) };
    this.#creates = new WaitingCreates(limits.body_bytes);

    const lifetime = setTimeout(() => this.end(tooOld(socketLifetimeMs)), socketLifetimeMs);
    wire.listen({
      message: (bytes) => this.#receive(bytes),
      oversized: () => this.#refuse(bodyTooLarge(limits), NOWHERE),
      gone: () => {
        clearTimeout(lifetime);
        this.#isOver = true;
        this.#turn?.cancel();
      },
    });
  }

  /** Lets the running response end, refuses all that waits, and closes. */
  end(reason: ApiError): void {
    const { steers } = this.#line;
    this.#ending ??= reason;
    const queued = steers.take(() => true);
    steers.fail(queued, { code: "successor_creation_failed", message: reason.message });
    void this.#work();
  }

  #receive(bytes: Buffer): void {
    if (this.#isOver) return;
    let address = NOWHERE;
    try {
      const frame = parseFrame(bytes, this.#line.dependencies.limits);
      address = addressOf(frame);
      if (frame.type === "response.steer") {
        this.#line.steers.submit(frame, bytes.length, this.#targetOf(address.parent));
        this.#reviewSteers();
      } else {
        this.#creates.add({ ...address, frame, bytes: bytes.length });
      }
      void this.#work();
    } catch (error) {
      this.#refuse(toApiError(error), address);
    }
  }

  #targetOf(id: string | undefined): Target | undefined {
    const running = this.#turn?.target;
    const latest = this.#line.lanes.find(id);
    const target = running?.id === id ? running : latest;
    if (!target) return undefined;

    if (this.#ending) {
      return { ...target, closed: { code: "response_not_active", message: this.#ending.message } };
    }
    if (!latest || !this.#turn || this.#turn.lane !== latest.lane) return target;

    const code = latest.isCompleted ? "response_already_completed" : "response_not_active";
    const message = "The next response of its lane has begun. Steer that one.";
    return { ...target, closed: { code, message } };
  }

  async #work(): Promise<void> {
    if (this.#isWorking) return;
    this.#isWorking = true;

    for (;;) {
      // Steers that arrive together are to share one successor.
      await afterThisRead();
      const job = this.#isOver || this.#ending ? undefined : this.#nextJob();
      if (!job) break;
      await this.#run(job);
      this.#reviewSteers();
    }

    this.#isWorking = false;
    if (this.#ending && !this.#isOver) this.#close(this.#ending);
  }

  /** A successor goes first, since another create on its lane would take its parent's place. */
  #nextJob(): Job | undefined {
    const steered = this.#awaitingSuccessor().find(({ required }) => required.length === 0);
    if (!steered) return this.#creates.next();

    const { id, lane, order } = steered;
    const request = { ...order.request, previous_response_id: id };
    return { lane, parent: id, inherited: { ...order, request } };
  }

  /** The ended responses that have steers, and no create yet that would carry them. */
  #awaitingSuccessor(): Latest[] {
    const { lanes, steers } = this.#line;
    return lanes.all.filter(
      ({ id, lane }) => steers.waitFor(id) && !this.#creates.has({ lane, parent: id }),
    );
  }

  async #run(job: Job): Promise<void> {
    const { handshake, dependencies, lanes, steers } = this.#line;
    const applied = steers.take(({ id, lane }) => id === job.parent && lane === job.lane);
    const turn = new SocketTurn(this.#line, job.lane);
    this.#turn = turn;

    try {
      this.#checkAccess();
      const order = "frame" in job ? parseCreate(job.frame, dependencies.limits) : job.inherited;
      const result = await turn.run(order, applied);
      if (result.error) lanes.evict(job.parent);
      else lanes.keep(job.lane, order, result);
      if ("frame" in job) this.#count(200);
    } catch (cause) {
      if (this.#isOver) return;
      const error = toApiError(cause);
      // Nothing may follow a refusal, so its steers are given back first.
      steers.fail(applied, { code: "successor_creation_failed", message: error.message });
      if ("frame" in job) this.#refuse(error, job);
      else logError(handshake.log, error, { tenant: handshake.identity.tenant });
      if (error.kind === "invalidKey" || error.kind === "foreignSite") this.end(error);
    } finally {
      this.#turn = undefined;
    }
  }

  /** A reload may have revoked the key with which the connection was opened. */
  #checkAccess(): void {
    const { handshake, dependencies } = this.#line;
    const { headers, identity } = handshake;
    // What the connection remembers belongs to the tenant that opened it.
    if (
      dependencies.identify(OPENAI_CONVENTIONS.readKey(headers), headers).tenant !== identity.tenant
    ) {
      throw new ApiError("invalidKey", "This key now belongs to another tenant. Connect again.");
    }
  }

  /** Gives back the steers whose response is gone, and tells the others what they wait for. */
  #reviewSteers(): void {
    const { lanes, steers } = this.#line;
    const lost = steers.take(({ id }) => id !== this.#turn?.target?.id && !lanes.find(id));
    const message = "The response failed, or is no longer the latest of its lane.";
    steers.fail(lost, { code: "response_not_active", message });

    for (const latest of this.#awaitingSuccessor()) {
      if (latest.required.length > 0) steers.announcePending(latest);
    }
  }

  #refuse(error: ApiError, { lane, parent }: Address): void {
    const { handshake, wire, lanes } = this.#line;
    lanes.evict(parent);
    this.#reviewSteers();

    logError(handshake.log, error, { tenant: handshake.identity.tenant, status: error.status });
    this.#count(error.status);
    wire.send(errorFrame(error, lane));
  }

  #count(status: number): void {
    const { handshake, dependencies } = this.#line;
    dependencies.observe({
      type: "request_answered",
      method: "WS",
      route: handshake.routeOptions.url,
      status,
    });
  }

  #close(reason: ApiError): void {
    const { wire } = this.#line;
    const refused = this.#creates.takeAll();
    for (const create of refused) this.#refuse(reason, create);
    if (reason.kind === "socketTooOld" && refused.length === 0) wire.send(errorFrame(reason));

    this.#isOver = true;
    wire.close(closeCodeFor(reason));
  }
}

function tooOld(lifetimeMs: number): ApiError {
  const message = `This connection has reached its limit of ${lifetimeMs / 1000} s. Open a new one.`;
  return new ApiError("socketTooOld", message);
}

/** In the words of RFC 6455: a normal closure, going away, or a violation of policy. */
function closeCodeFor({ kind }: ApiError): number {
  if (kind === "socketTooOld") return 1000;
  return kind === "stopping" ? 1001 : 1008;
}
