type Headers = Record<string, string | string[] | undefined>;

/**
 * How long an upstream asks to be left alone, in milliseconds. OpenAI and Azure may say so in
 * `retry-after-ms` alone. `Retry-After` is a number of seconds, or a date.
 */
export function retryDelayIn(headers: Headers): number | undefined {
  const given = headers["retry-after"]?.toString() ?? "";
  const delays = [
    numberIn(headers["retry-after-ms"]?.toString() ?? ""),
    numberIn(given) * 1000,
    Math.max(0, Date.parse(given) - Date.now()),
  ];
  return delays.find(Number.isFinite);
}

function numberIn(text: string): number {
  return /^[\d.]{1,12}$/.test(text) ? Number(text) : Number.NaN;
}
