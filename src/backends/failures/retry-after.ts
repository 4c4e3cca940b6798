type Headers = Record<string, string | string[] | undefined>;

/** How long an upstream asks to be left alone. */
export interface RetryDelay {
  ms: number;
  /** The `Retry-After` header to pass on to the client. */
  header: string;
}

/** OpenAI and Azure may send `retry-after-ms` alone. `Retry-After` is seconds, or a date. */
export function retryDelayIn(headers: Headers): RetryDelay | undefined {
  const given = headers["retry-after"]?.toString() ?? "";
  const delays = [numberIn(headers["retry-after-ms"]?.toString() ?? ""), numberIn(given) * 1000];
  const ms = delays.find(Number.isFinite);
  if (ms !== undefined) return { ms, header: String(Math.ceil(ms / 1000)) };

  const date = new Date(given);
  if (Number.isNaN(date.getTime())) return undefined;
  return { ms: Math.max(0, date.getTime() - Date.now()), header: date.toUTCString() };
}

function numberIn(text: string): number {
  return /^[\d.]{1,12}$/.test(text) ? Number(text) : Number.NaN;
}
