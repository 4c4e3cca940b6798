import { addressOf } from "./address.ts";

const MAX_REDIRECTS = 5;

export interface FetchGuard {
  mayRedirectTo(url: URL): boolean;
  /** The names of the headers that hold credentials, which go only to the origin that they are for. */
  credentials: string[];
  maxBytes: number;
  /** With the older SSE transport every answer comes on a GET's stream, so that must not break. */
  isSse?: boolean;
  /** Reports a broken stream. The SDK would otherwise go on waiting for the request's answer. */
  onBroken(error: unknown): void;
}

/** Returns a `fetch` that follows only allowed redirects, and limits the size of a body. */
export function guardedFetch(guard: FetchGuard) {
  const { mayRedirectTo, credentials } = guard;

  return async (first: string | URL, init: RequestInit = {}): Promise<Response> => {
    const headers = new Headers(init.headers);
    let url = new URL(first);

    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await fetch(url, { ...init, headers, redirect: "manual" });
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
  { maxBytes, isSse, onBroken }: FetchGuard,
): Response {
  const reader = response.body?.getReader();
  if (!reader) return response;
  let bytes = 0;

  const body = new ReadableStream<Uint8Array>({
    cancel: (reason) => reader.cancel(reason),
    async pull(controller) {
      const { value } = await reader.read().catch((error) => {
        if ((isSse || init.method === "POST") && !init.signal?.aborted) onBroken(error);
        throw error;
      });
      if (!value) return controller.close();
      bytes += value.length;
      if (bytes <= maxBytes) return controller.enqueue(value);

      const error = new Error(`it sent more than mcp.reply_bytes (${maxBytes}) allows`);
      onBroken(error);
      throw error;
    },
  });
  return new Response(body, response);
}
