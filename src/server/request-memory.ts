import type { Socket } from "node:net";
import { type Readable, Transform } from "node:stream";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { Limits } from "../protocol/limits.ts";
import { type MemoryAccount, whileCounted } from "../turn/memory.ts";
import type { MemoryBudget } from "./memory-budget.ts";

/** What any request takes besides its data: its sockets, its state and its small writes. */
const REQUEST_BYTES = 32 * 1024;

/**
 * Gives each request of these routes an account in the budget, and reads no body before there is
 * room for it. The request's tenant must be known by then.
 */
export function countMemory(api: FastifyInstance, budget: MemoryBudget, limits: Limits): void {
  api.decorateRequest("memory");
  api.addHook("preParsing", (request, reply, body, done) => {
    const { headers } = request;
    const memory = budget.open(holderOf(request));
    request.memory = memory;
    whenClosed(reply, memory.retain());

    // A whole body is reserved at once, so that two uploads never wait for each other's room.
    // Fastify refuses one that is past the limit without reading it.
    const isBuffered = !request.routeOptions.config.streamsBody;
    const declared = isBuffered ? Number(headers["content-length"] ?? 0) : 0;
    const bytes = REQUEST_BYTES + (declared > limits.body_bytes ? 0 : declared);
    const read = () =>
      done(null, isBuffered && headers["transfer-encoding"] ? reserving(body, memory) : body);
    if (memory.tryReserve(bytes)) read();
    else memory.reserve(bytes).then(read, done);
  });

  api.addHook("onRoute", (route) => {
    const { handler } = route;
    route.handler = function (request, reply) {
      return whileCounted(request.memory, () => handler.call(this, request, reply));
    };
  });
}

/** Cancels and deletions count apart, so that a tenant without room can still end its runs. */
function holderOf({ identity, method, headers, routeOptions }: FastifyRequest): string {
  const endsWork = method === "DELETE" || routeOptions.url?.endsWith("/cancel");
  const isShort = !headers["transfer-encoding"] && Number(headers["content-length"] ?? 0) < 1024;
  return endsWork && isShort ? `${identity.tenant}\0ending` : identity.tenant;
}

/** Reserves a body of unknown length as it arrives. */
function reserving(body: Readable, memory: MemoryAccount): Readable {
  const counted = new Transform({
    transform(chunk: Buffer, _, pass) {
      // Fastify stops listening once it has refused a body. The rest is then dropped.
      if (this.listenerCount("data") === 0 && this.readableFlowing) return pass();
      memory.reserve(chunk.length).then(() => pass(null, chunk), pass);
    },
  });
  body.on("error", (error) => counted.destroy(error));
  counted.on("error", () => body.unpipe(counted).resume());
  return body.pipe(counted);
}

const listenersBySocket = new WeakMap<Socket, Set<() => void>>();

/**
 * Calls the listener when the reply or its connection has closed. A reply never closes by itself if
 * it is queued behind a pipelined one, or if its connection has become a WebSocket.
 */
function whenClosed({ raw, request }: FastifyReply, listener: () => void): void {
  const { socket } = request.raw;
  if (socket.destroyed) {
    listener();
    return;
  }
  const known = listenersBySocket.get(socket);
  const listeners = known ?? new Set();
  if (!known) {
    listenersBySocket.set(socket, listeners);
    socket.once("close", () => {
      for (const each of listeners) each();
    });
  }
  listeners.add(listener);
  raw.once("close", () => {
    listeners.delete(listener);
    listener();
  });
}
