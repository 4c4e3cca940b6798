const MAX_REDIRECTS = 5;

export interface Guard {
  mayRedirectTo(url: URL): boolean;
  /** The names of the headers that hold credentials, which go only to the origin that they are for. */
  credentials: string[];
  maxBytes: number;
  /** The SDK does not fail a request whose stream has broken, but waits on for its answer. */
  overflowed(error: Error): void;
}

/** A URL as `mcp.allow` knows it. Its query, which may hold a key, does not count. */
export function addressOf({ protocol, host, pathname }: URL): string {
  return `${protocol}//${host}${pathname.replace(/\/$/, "")}`;
}

/** A `fetch` that follows a redirect only to where it may, and reads no more than it may. */
export function guardedFetch(guard: Guard) {
  const { mayRedirectTo, credentials } = guard;

  return async (first: string | URL, init: RequestInit = {}): Promise<Response> => {
    const headers = new Headers(init.headers);
    let url = new URL(first);

    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await fetch(url, { ...init, headers, redirect: "manual" });
      const location = response.headers.get("location");
      if (response.status < 300 || response.status >= 400) return bounded(response, guard);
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

function bounded(response: Response, { maxBytes, overflowed }: Guard): Response {
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length;
      if (bytes <= maxBytes) return controller.enqueue(chunk);

      const error = new Error(`it sent more than mcp.reply_bytes (${maxBytes}) allows`);
      overflowed(error);
      throw error;
    },
  });
  return response.body ? new Response(response.body.pipeThrough(counter), response) : response;
}
