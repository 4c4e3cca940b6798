import { addressOf } from "./address.ts";
import { EVENTS, WHOLE_BODY } from "./framing.ts";
import { MCP_PACER } from "./pacing.ts";
import { type ReplyLimits, readMessages } from "./read-messages.ts";

const MAX_REDIRECTS = 5;

export interface FetchGuard {
  mayRedirectTo(url: URL): boolean;
  /** The names of the headers that hold credentials, which go only to the origin that they are for. */
  credentials: string[];
  limits: ReplyLimits;
  /** With the older SSE transport every answer comes on a GET's stream, so that must not break. */
  isSse?: boolean;
  /** Reports a broken stream. The SDK would otherwise go on waiting for the request's answer. */
  onBroken(error: unknown): void;
}

/** Returns a `fetch` that follows only allowed redirects, and holds each message to the limits. */
export function guardedFetch(guard: FetchGuard) {
  const { mayRedirectTo, credentials } = guard;

  return async (first: string | URL, init: RequestInit = {}): Promise<Response> => {
    const headers = new Headers(init.headers);
    let url = new URL(first);

    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      await MCP_PACER.wait();
      const response = await fetch(url, { ...init, headers, redirect: "manual" });
      await MCP_PACER.wait();
      const location = response.headers.get("location");
      if (response.status < 300 || response.status >= 400) return bounded(response, init, guard);
      await response.body?.cancel();

      const next = new URL(location ?? "", url);
      if (!mayRedirectTo(next))
        throw new Error(`it redirects to ${addressOf(next)}, which is not in mcp.allow`);
      if (next.origin !== url.origin) for (const name of credentials) headers.delete(name);
      url = next;
    }
    throw new Error("it redirects too often");
  };
}

function bounded(
  response: Response,
  init: RequestInit,
  { limits, isSse, onBroken }: FetchGuard,
): Response {
  const reader = response.body?.getReader();
  if (!reader) return response;
  const isStream = /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
  const messages = readMessages(chunksOf(reader), isStream ? EVENTS : WHOLE_BODY, limits);
  const carriesAnswers = isSse || init.method === "POST";

  async function cancel(reason: unknown): Promise<void> {
    await reader?.cancel(reason).catch(() => {});
    await messages.return(undefined);
  }

  async function pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    const { value } = await messages.next().catch((error) => {
      // `fetch` reports a lost connection as a TypeError. Any other error is about a message.
      const isFatal = carriesAnswers || !(error instanceof TypeError);
      if (isFatal && !init.signal?.aborted) onBroken(error);
      void cancel(error);
      throw error;
    });
    if (value) controller.enqueue(value);
    else controller.close();
  }
  return new Response(new ReadableStream({ pull, cancel }), response);
}

async function* chunksOf(reader: ReadableStreamDefaultReader<Uint8Array>) {
  for (let read = await reader.read(); !read.done; read = await reader.read()) yield read.value;
}
