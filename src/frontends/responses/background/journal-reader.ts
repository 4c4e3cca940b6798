import { ApiError, toApiError } from "../../../protocol/errors.ts";
import type { StreamEvent } from "../../../protocol/events.ts";
import type { ResponseObject } from "../../../protocol/response.ts";
import { JournalReplay } from "../../../turn/builder/journal-replay.ts";
import type { JournalPage, TenantStore } from "../../../turn/store.ts";

export const BEFORE_ALL = -1;

const TERMINAL = /^response\.(completed|incomplete|failed)$/;

/**
 * Reads the events that follow `after`. A deletion leaves nothing in the store to end a stream
 * with, so the reader adds up the journal itself, from its first event on.
 */
export function openJournal(store: TenantStore, response: ResponseObject, after: number) {
  const salvage = new JournalReplay(response);
  const unseen = (events: StreamEvent[]) => events.filter((each) => each.sequence_number > after);
  let position = BEFORE_ALL;

  async function read(): Promise<JournalPage> {
    const { events, next } = await store.readJournal(response.id, position);
    for (const event of events) salvage.replay(event);

    const last = events.at(-1);
    position = last?.sequence_number ?? position;
    return { events: unseen(events), next: last && TERMINAL.test(last.type) ? "end" : next };
  }

  /** For a stream that has begun, and so can no longer be answered with a 404. */
  function readOrEnd(): Promise<JournalPage> {
    return read().catch((cause: unknown) => {
      if (toApiError(cause).kind !== "notFound") throw cause;
      const details = { code: "response_deleted" };
      const error = new ApiError("notFound", "The response was deleted.", details);
      return { events: unseen(salvage.fail(error).events), next: "end" };
    });
  }

  return { read, readOrEnd };
}
