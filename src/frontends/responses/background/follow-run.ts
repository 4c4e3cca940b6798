import { setTimeout as pause } from "node:timers/promises";
import type { FastifyReply } from "fastify";
import * as z from "zod";
import { ApiError, toApiError } from "../../../protocol/errors.ts";
import type { StreamEvent } from "../../../protocol/events.ts";
import type { ResponseObject } from "../../../protocol/response.ts";
import { JournalReplay } from "../../../turn/builder/journal-replay.ts";
import type { JournalPage } from "../../../turn/run-store.ts";
import type { TenantStore } from "../../../turn/store.ts";
import { EventStream } from "../../http/event-stream.ts";
import { DONE_FRAME } from "../../http/openai.ts";
import type { RequestContext } from "../../http/request-context.ts";
import { responsesEncoder } from "../encoder.ts";
import type { ResponsesDependencies } from "../responses-frontend.ts";

/** The position before the first event, whose sequence number is 0. */
const BEFORE_FIRST_EVENT = -1;

const POLL_MS = 100;

/** How long a stream that has begun waits for a database that is down. */
const OUTAGE_MS = 30_000;
const OUTAGE_POLL_MS = 250;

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
  { tenant, controller: { signal } }: RequestContext,
  reply: FastifyReply,
  {
    store,
    background,
    dialect,
    timings,
  }: Pick<ResponsesDependencies, "store" | "background" | "dialect" | "timings">,
): Promise<void> {
  const stream = new EventStream(reply, responsesEncoder(dialect), timings);
  const tenantStore = store.forTenant(tenant);
  const reader = openJournal(tenantStore, queued ?? (await tenantStore.getResponse(id)), after);

  // Subscribe before each read, so that a write during the read is not missed.
  let nextWrite = background.nextWrite(id);
  let page: JournalPage = { events: [], next: "more" };
  while (!queued && page.next === "more" && page.events.length === 0) page = await reader.read();
  stream.open();

  for (;;) {
    for (const event of page.events) stream.send(event);
    if (page.next === "end") return stream.end(DONE_FRAME);

    await stream.flushed();
    if (page.next === "later") await (nextWrite ?? pause(POLL_MS));
    nextWrite = background.nextWrite(id);
    page = await retryDuringOutage(reader.readOrEnd, signal);
  }
}

async function retryDuringOutage(read: () => Promise<JournalPage>, signal: AbortSignal) {
  const deadline = performance.now() + OUTAGE_MS;
  for (;;) {
    signal.throwIfAborted();
    try {
      return await read();
    } catch (error) {
      if (toApiError(error).kind !== "storageFailed" || performance.now() > deadline) throw error;
      await pause(OUTAGE_POLL_MS);
    }
  }
}

const TERMINAL = /^response\.(completed|incomplete|failed)$/;

/**
 * Returns a reader for the events that follow `after`. It replays the journal from the start,
 * because if the response is deleted, the reader has to build the closing events by itself.
 */
function openJournal(store: TenantStore, response: ResponseObject, after: number) {
  const replay = new JournalReplay(response);
  const unseen = (events: StreamEvent[]) => events.filter((each) => each.sequence_number > after);
  let position = BEFORE_FIRST_EVENT;

  async function read(): Promise<JournalPage> {
    const { events, next } = await store.readJournal(response.id, position);
    for (const event of events) replay.replay(event);

    const last = events.at(-1);
    position = last?.sequence_number ?? position;
    return { events: unseen(events), next: last && TERMINAL.test(last.type) ? "end" : next };
  }

  /** Like `read`, but fails the stream if the response was deleted, as it is too late for a 404. */
  function readOrEnd(): Promise<JournalPage> {
    return read().catch((cause: unknown) => {
      if (toApiError(cause).kind !== "notFound") throw cause;
      const details = { code: "response_deleted" };
      const error = new ApiError("notFound", "The response was deleted.", details);
      return { events: unseen(replay.fail(error).events), next: "end" };
    });
  }

  return { read, readOrEnd };
}
