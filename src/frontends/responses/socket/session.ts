import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { FastifyRequest } from "fastify";
import { ApiError, toApiError } from "../../../protocol/errors.ts";
import { logError } from "../../../telemetry/event-log.ts";
import { bodyTooLarge } from "../../http/json-body.ts";
import { OPENAI_CONVENTIONS } from "../../http/openai.ts";
import { CreateQueue, type QueuedCreate } from "./create-queue.ts";
import {
  addressOf,
  type CreateCommand,
  errorFrame,
  type FrameAddress,
  parseCreate,
  parseFrame,
} from "./frames.ts";
import { type HeldMemory, holdPartOf, type JsonSocket } from "./json-socket.ts";
import { Lanes, type LatestResponse } from "./lanes.ts";
import type { SocketDependencies } from "./socket-turn.ts";
import { type SocketContext, SocketTurn } from "./socket-turn.ts";
import { Steers, type SteerTarget } from "./steers.ts";

const NO_ADDRESS: FrameAddress = { lane: undefined, parent: undefined };

/**
 * The next response to run: a client's `response.create`, or a successor, which the server starts
 * by itself to apply steers and which inherits its parent's settings.
 */
type SocketJob = QueuedCreate | (FrameAddress & { inherited: CreateCommand; held: HeldMemory });

/** Serves one WebSocket connection. It runs one response at a time, and decides which is next. */
export class SocketSession {
  readonly #context: SocketContext;
  readonly #creates: CreateQueue;
  #turn: SocketTurn | undefined;
  /** Settles when all the messages so far have been parsed, which happens in their order. */
  #received = Promise.resolve();
  /** What the lanes and the steers count as in the connection's account. */
  #rememberedBytes = 0;
  #isWorking = false;
  #isClosed = false;
  /** Set when the connection is to close after its running response, and says why. */
  #closeReason: ApiError | undefined;

  constructor(socket: JsonSocket, handshake: FastifyRequest, dependencies: SocketDependencies) {
    const { limits, socketLifetimeMs } = dependencies;
    const lanes = new Lanes(limits.history_bytes);
    this.#context = {
      handshake,
      dependencies,
      socket,
      lanes,
      steers: new Steers(socket, dependencies),
    };
    this.#creates = new CreateQueue(limits.body_bytes);

    const lifetime = setTimeout(() => this.end(tooOld(socketLifetimeMs)), socketLifetimeMs);
    socket.listen({
      message: (bytes) => {
        const held = holdPartOf(handshake.memory);
        held.memory.charge(bytes.length);
        this.#received = this.#received.then(() => this.#receive(bytes, held));
        return this.#received;
      },
      overloaded: (error) => {
        this.#refuse(error, NO_ADDRESS);
        this.end(error);
      },
      oversized: () => this.#refuse(bodyTooLarge(limits), NO_ADDRESS),
      closed: () => {
        clearTimeout(lifetime);
        this.#isClosed = true;
        this.#turn?.cancel();
        for (const { held } of this.#creates.takeAll()) held.letGo();
      },
    });
  }

  /** Lets the running response finish, refuses everything that is queued, and then closes. */
  end(reason: ApiError): void {
    const { steers } = this.#context;
    this.#closeReason ??= reason;
    const queued = steers.take(() => true);
    steers.fail(queued, { code: "successor_creation_failed", message: reason.message });
    void this.#runJobs();
  }

  async #receive(bytes: Buffer, held: HeldMemory): Promise<void> {
    const { limits } = this.#context.dependencies;
    let address = NO_ADDRESS;
    let isQueued = false;
    try {
      if (this.#isClosed) return;
      const frame = await parseFrame(bytes, { limits, memory: held.memory });
      if (this.#isClosed) return;
      address = addressOf(frame);
      if (frame.type === "response.steer") {
        this.#context.steers.submit(frame, bytes.length, this.#targetOf(address.parent));
        this.#reviewSteers();
      } else {
        this.#creates.add({ ...address, frame, bytes: bytes.length, held });
        isQueued = true;
      }
      void this.#runJobs();
    } catch (error) {
      this.#refuse(toApiError(error), address);
    } finally {
      if (!isQueued) held.letGo();
    }
  }

  #targetOf(id: string | undefined): SteerTarget | undefined {
    const running = this.#turn?.target;
    const latest = this.#context.lanes.find(id);
    const target = running?.id === id ? running : latest;
    if (!target) return undefined;

    if (this.#closeReason) {
      return {
        ...target,
        closed: { code: "response_not_active", message: this.#closeReason.message },
      };
    }
    if (!latest || !this.#turn || this.#turn.lane !== latest.lane) return target;

    const code = latest.isCompleted ? "response_already_completed" : "response_not_active";
    const message = "The next response of its lane has begun. Steer that one.";
    return { ...target, closed: { code, message } };
  }

  async #runJobs(): Promise<void> {
    if (this.#isWorking) return;
    this.#isWorking = true;

    for (;;) {
      // Wait for the rest of this read, so that steers that arrive together share one successor.
      await yieldToEventLoop();
      const job = this.#isClosed || this.#closeReason ? undefined : this.#nextJob();
      if (!job) break;
      await this.#run(job);
      this.#reviewSteers();
      job.held.letGo();
    }

    this.#isWorking = false;
    if (this.#closeReason && !this.#isClosed) this.#close(this.#closeReason);
  }

  /**
   * Prefers a successor, since another create on its lane would replace the response it builds on.
   */
  #nextJob(): SocketJob | undefined {
    const steered = this.#awaitingSuccessor().find(({ required }) => required.length === 0);
    if (!steered) return this.#creates.next();

    const { id, lane, command } = steered;
    const request = { ...command.request, previous_response_id: id };
    const held = holdPartOf(this.#context.handshake.memory);
    return { lane, parent: id, inherited: { ...command, request }, held };
  }

  /** The finished responses that have queued steers, and no queued create that would apply them. */
  #awaitingSuccessor(): LatestResponse[] {
    const { lanes, steers } = this.#context;
    return lanes.all.filter(
      ({ id, lane }) => steers.hasQueuedFor(id) && !this.#creates.has({ lane, parent: id }),
    );
  }

  async #run(job: SocketJob): Promise<void> {
    const { handshake, dependencies, lanes, steers } = this.#context;
    const applied = steers.take(({ id, lane }) => id === job.parent && lane === job.lane);
    const turn = new SocketTurn(this.#context, job.lane);
    this.#turn = turn;

    try {
      this.#checkAccess();
      const command =
        "frame" in job ? await parseCreate(job.frame, dependencies.limits) : job.inherited;
      const result = await turn.run(command, applied, job.held.memory);
      if (result.error) lanes.evict(job.parent);
      else lanes.add(job.lane, command, result);
      if ("frame" in job) this.#countRequest(200);
    } catch (cause) {
      if (this.#isClosed) return;
      const error = toApiError(cause);
      // An error frame must be the last frame of its create, so fail the steers first.
      steers.fail(applied, { code: "successor_creation_failed", message: error.message });
      if ("frame" in job) this.#refuse(error, job);
      else logError(handshake.log, error, { tenant: handshake.identity.tenant });
      if (error.kind === "invalidKey" || error.kind === "foreignSite") this.end(error);
    } finally {
      this.#turn = undefined;
    }
  }

  /** Authenticates again, since a reload may have revoked the key that opened the connection. */
  #checkAccess(): void {
    const { handshake, dependencies } = this.#context;
    const { headers, identity } = handshake;
    // The responses that the connection has cached belong to the tenant that opened it.
    if (
      dependencies.identify(OPENAI_CONVENTIONS.readKey(headers), headers).tenant !== identity.tenant
    ) {
      throw new ApiError("invalidKey", "This key now belongs to another tenant. Connect again.");
    }
  }

  /** Fails the steers whose response is gone, and tells the client what the others wait for. */
  #reviewSteers(): void {
    const { lanes, steers } = this.#context;
    const lost = steers.take(({ id }) => id !== this.#turn?.target?.id && !lanes.find(id));
    const message = "The response failed, or is no longer the latest of its lane.";
    steers.fail(lost, { code: "response_not_active", message });

    for (const latest of this.#awaitingSuccessor()) {
      if (latest.required.length > 0) steers.announcePending(latest);
    }
    this.#countRemembered();
  }

  /** What is remembered came in a request that had room for it, so it is never refused. */
  #countRemembered(): void {
    const { handshake, lanes, steers } = this.#context;
    handshake.memory.release(this.#rememberedBytes);
    this.#rememberedBytes = lanes.bytes + steers.bytes;
    handshake.memory.charge(this.#rememberedBytes);
  }

  #refuse(error: ApiError, { lane, parent }: FrameAddress): void {
    const { handshake, socket, lanes } = this.#context;
    lanes.evict(parent);
    this.#reviewSteers();

    logError(handshake.log, error, { tenant: handshake.identity.tenant, status: error.status });
    this.#countRequest(error.status);
    socket.send(errorFrame(error, lane));
  }

  #countRequest(status: number): void {
    const { handshake, dependencies } = this.#context;
    dependencies.observe({
      type: "request_answered",
      method: "WS",
      route: handshake.routeOptions.url,
      status,
    });
  }

  #close(reason: ApiError): void {
    const { socket } = this.#context;
    const refused = this.#creates.takeAll();
    for (const create of refused) {
      this.#refuse(reason, create);
      create.held.letGo();
    }
    if (reason.kind === "socketTooOld" && refused.length === 0) socket.send(errorFrame(reason));

    this.#isClosed = true;
    socket.close(closeCodeFor(reason));
  }
}

function tooOld(lifetimeMs: number): ApiError {
  const message = `This connection has reached its limit of ${lifetimeMs / 1000} s. Open a new one.`;
  return new ApiError("socketTooOld", message);
}

/** Returns the code for a normal closure, for trying later, for going away, or for a violation. */
function closeCodeFor({ kind }: ApiError): number {
  if (kind === "socketTooOld") return 1000;
  if (kind === "overloaded") return 1013;
  return kind === "stopping" ? 1001 : 1008;
}
