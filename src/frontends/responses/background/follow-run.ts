import { setTimeout as pause } from "node:timers/promises";
import type { FastifyReply } from "fastify";
import * as z from "zod";
import { toApiError } from "../../../protocol/errors.ts";
import type { ResponseObject } from "../../../protocol/response.ts";
import type { JournalPage } from "../../../turn/store.ts";
import { EventStream } from "../../http/event-stream.ts";
import type { RequestContext } from "../../http/request-context.ts";
import { responsesEncoder } from "../encoder.ts";
import type { ResponsesDependencies } from "../responses-frontend.ts";
import { BEFORE_ALL, openJournal } from "./journal-reader.ts";

const POLL_MS = 100;

/** How long a stream that has begun waits for a database that is down. */
const OUTAGE_MS = 30_000;
const OUTAGE_POLL_MS = 250;

export const followQuery = z.object({
  starting_after: z
    .preprocess(
      (text) => (typeof text === "string" && /^-?\d+$/.test(text) ? Number(text) : text),
      z.int().min(BEFORE_ALL),
    )
    .optional(),
});

interface Position {
  id: string;
  /** The sequence number of the last event that the client has. */
  after?: number;
  /** The run that this very request has started. It goes on, so the request cannot be refused. */
  queued?: ResponseObject;
}

/**
 * Streams a background response from its journal, a page at a time and as fast as the client reads.
 * If the journal stays out of reach, it throws, and the connection is cut.
 */
export async function followRun(
  { id, after = BEFORE_ALL, queued }: Position,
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
  const own = store.forTenant(tenant);
  const reader = openJournal(own, queued ?? (await own.getResponse(id)), after);

  // Asked for before each read, so that a write in between is not missed.
  let news = background.news(id);
  let page: JournalPage = { events: [], next: "more" };
  while (!queued && page.next === "more" && page.events.length === 0) page = await reader.read();
  stream.open();

  for (;;) {
    for (const event of page.events) stream.send(event);
    if (page.next === "end") return stream.end();

    await stream.sent();
    if (page.next === "later") await (news ?? pause(POLL_MS));
    news = background.news(id);
    page = await despiteOutage(reader.readOrEnd, signal);
  }
}

async function despiteOutage(read: () => Promise<JournalPage>, signal: AbortSignal) {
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
