import { setTimeout as pause } from "node:timers/promises";
import type { FastifyReply } from "fastify";
import * as z from "zod";
import type { Pacer } from "../../../base/pacer.ts";
import { ApiError, toApiError } from "../../../protocol/errors.ts";
import type { StreamEvent } from "../../../protocol/events.ts";
import { unsupported } from "../../../protocol/request.ts";
import { isRunning, type ResponseObject } from "../../../protocol/response.ts";
import { JournalReplay } from "../../../turn/builder/journal-replay.ts";
import type { MemoryAccount } from "../../../turn/memory.ts";
import { sizeOfValue } from "../../../turn/memory.ts";
import { lastSequence, merged, type PackedEvent, unpack } from "../../../turn/packed-events.ts";
import type { JournalPage, RunStore } from "../../../turn/run-store.ts";
import { EventStream } from "../../http/event-stream.ts";
import { DONE_FRAME } from "../../http/openai.ts";
import type { RequestContext } from "../../http/request-context.ts";
import { responsesEncoder } from "../encoder.ts";
import type { ResponsesDependencies } from "../responses-frontend.ts";
import { JournalReader, loadCounted } from "./journal-reader.ts";

/** The position before the first event, whose sequence number is 0. */
const BEFORE_FIRST_EVENT = -1;

/** How long a stream that has begun waits for a database that is down, or for memory. */
const OUTAGE_MS = 30_000;
const OUTAGE_POLL_MS = 250;

/** After this many events of one page, a stream waits for its client and lets other work run. */
const EVENTS_PER_WRITE = 256;

export const followQuery = z.object({
  starting_after: z
    .preprocess(
      (text) => (typeof text === "string" && /^-?\d+$/.test(text) ? Number(text) : text),
      z.int().min(BEFORE_FIRST_EVENT),
    )
    .optional(),
});

interface FollowOptions {
  id: string;
  /** The sequence number of the last event that the client has. */
  after?: number;
  /**
   * Set if this request has just started the run. The run goes on whatever happens, so the request
   * must not be answered with an error status.
   */
  queued?: ResponseObject;
}

/**
 * Streams a background response from its journal, a page at a time and as fast as the client reads.
 * Throws if the store stays unreachable, which cuts the connection.
 */
export async function followRun(
  { id, after = BEFORE_FIRST_EVENT, queued }: FollowOptions,
  context: RequestContext,
  reply: FastifyReply,
  dependencies: Pick<ResponsesDependencies, "store" | "background" | "dialect" | "timings">,
): Promise<void> {
  const { background, dialect, timings } = dependencies;
  const { signal } = context.controller;
  const store = dependencies.store.forTenant(context.tenant);
  const response = queued ?? (await readSnapshot(store, id, context.memory));

  // The first stream shares its account with the run, which may go on long after its client left.
  const memory = context.memory.openPart();
  const letGo = memory.retain();
  const stream = new EventStream(reply, responsesEncoder(dialect), timings);
  const { pacer } = background;

  // If a running response is deleted, its streams have to close its items by themselves, for which
  // they need the output so far. One that has ended is read only from where its client stopped.
  const start = isRunning(response.status) ? BEFORE_FIRST_EVENT : after;
  const replay = start === BEFORE_FIRST_EVENT ? new JournalReplay(response) : undefined;
  const follower = new Follower({ stream, response, after, replay, memory, pacer, signal });
  const local = background.journalOf(id);
  const reader = new JournalReader({ id, store, memory, signal, local }, start);

  try {
    let page: JournalPage = { events: [], next: "more" };
    while (!queued && page.next === "more" && page.events.length === 0) {
      page = follower.skipSeen(await reader.readStored());
    }
    stream.open();

    await follower.send(page.events);
    while (page.next !== "end") {
      page = await retryDuringOutage(() => reader.next(), signal);
      await follower.send(page.events);
    }
  } catch (error) {
    if (!stream.hasBegun || toApiError(error).kind !== "notFound") throw error;
    follower.sendDeleted();
  } finally {
    reader.close();
    letGo();
  }
  stream.end(DONE_FRAME);
}

async function readSnapshot(store: RunStore, id: string, memory: MemoryAccount) {
  const { value } = await loadCounted(memory, (room) => store.readSnapshot(id, room));
  if (value.background) return value;
  throw unsupported("stream", "Only a response with 'background: true' can be streamed again.");
}

async function retryDuringOutage(read: () => Promise<JournalPage>, signal: AbortSignal) {
  let deadline: number | undefined;
  for (;;) {
    try {
      return await read();
    } catch (error) {
      signal.throwIfAborted();
      const { kind } = toApiError(error);
      deadline ??= performance.now() + OUTAGE_MS;
      const isPassing = kind === "storageFailed" || kind === "overloaded";
      if (!isPassing || performance.now() > deadline) throw error;
      await pause(OUTAGE_POLL_MS);
    }
  }
}

interface FollowerOptions {
  stream: EventStream;
  response: ResponseObject;
  after: number;
  /** Rebuilds the output as far as it has been read. Absent if its beginning is not read. */
  replay: JournalReplay | undefined;
  memory: MemoryAccount;
  pacer: Pacer;
  signal: AbortSignal;
}

/** Unpacks a journal's events for one client, and sends those that it does not have. */
class Follower {
  readonly #options: FollowerOptions;

  constructor(options: FollowerOptions) {
    this.#options = options;
  }

  /** Returns the part of a page that the client does not have. */
  skipSeen({ events, next }: JournalPage): JournalPage {
    const seen = events.filter((packed) => lastSequence(packed) <= this.#options.after);
    for (const packed of seen) this.#remember(packed);
    return { events: events.slice(seen.length), next };
  }

  async send(events: PackedEvent[]): Promise<void> {
    const { stream, response, pacer, signal } = this.#options;
    let unflushed = 0;

    for (const packed of events) {
      this.#remember(packed);
      const unpacked = unpack(packed, response);
      this.#sendUnseen(unpacked);
      unflushed += unpacked.length;
      // A snapshot is small while it is packed, and may be very large once it is not.
      if (unflushed < EVENTS_PER_WRITE && !("response" in packed.event)) continue;

      unflushed = 0;
      await stream.flushed();
      await pacer.wait();
      signal.throwIfAborted();
    }
    await stream.flushed();
  }

  /** Fails the stream, as it is too late for a 404. Throws if it cannot close the open items. */
  sendDeleted(): void {
    const error = new ApiError("notFound", "The response was deleted.", {
      code: "response_deleted",
    });
    if (!this.#options.replay) throw error;
    this.#sendUnseen(this.#options.replay.fail(error).events);
  }

  #sendUnseen(events: StreamEvent[]): void {
    const { stream, after } = this.#options;
    for (const event of events) if (event.sequence_number > after) stream.send(event);
  }

  #remember(packed: PackedEvent): void {
    const { replay, memory } = this.#options;
    if (!replay) return;
    const event = merged(packed);
    replay.replay(event);

    if ("item" in event) memory.charge(sizeOfValue(event.item));
    if ("delta" in event) memory.charge(sizeOfValue(event.delta));
    if ("delta" in event && "logprobs" in event) memory.charge(sizeOfValue(event.logprobs));
  }
}
