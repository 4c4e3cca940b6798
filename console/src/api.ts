const KEY_NAME = "callsign-key";

/** A request to the server that failed, with a message that can be shown to the user. */
export class RequestError extends Error {
  /** Zero when the server could not be reached. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** The API key. It is kept only for the life of the tab, and is sent only in a header. */
export const apiKey = {
  get: () => sessionStorage.getItem(KEY_NAME),
  set: (key: string) => sessionStorage.setItem(KEY_NAME, key),
  forget: () => sessionStorage.removeItem(KEY_NAME),
};

/** Sends a request to a path relative to the console. Throws `RequestError` unless it succeeds. */
export async function send(
  path: string,
  { body, signal }: { body?: object; signal?: AbortSignal },
) {
  const key = apiKey.get();
  const headers = {
    ...(key && { authorization: `Bearer ${key}` }),
    ...(body && { "content-type": "application/json" }),
  };
  const request = { method: body ? "POST" : "GET", body: JSON.stringify(body), headers, signal };

  const reply = await fetch(path, request).catch(() => {
    signal?.throwIfAborted();
    throw new RequestError(0, "Callsign does not answer. Check that it is running.");
  });
  if (reply.ok) return reply;

  const payload = await reply.json().catch(() => undefined);
  throw new RequestError(
    reply.status,
    payload?.error?.message ?? `The server answered ${reply.status}.`,
  );
}

export function toRequestError(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  return new RequestError(0, error instanceof Error ? error.message : String(error));
}
