const KEY_NAME = "callsign-key";

export class Refusal extends Error {
  /** Zero when the server could not be reached. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** The key lasts as long as the tab, and is sent in a header only. */
export const apiKey = {
  get: () => sessionStorage.getItem(KEY_NAME),
  set: (key: string) => sessionStorage.setItem(KEY_NAME, key),
  forget: () => sessionStorage.removeItem(KEY_NAME),
};

/** `path` is relative to the console, and the reply is a good one. */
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
    throw new Refusal(0, "Callsign does not answer. Check that it is running.");
  });
  if (reply.ok) return reply;

  const refusal = await reply.json().catch(() => undefined);
  throw new Refusal(
    reply.status,
    refusal?.error?.message ?? `The server answered ${reply.status}.`,
  );
}

export function toRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  return new Refusal(0, error instanceof Error ? error.message : String(error));
}
