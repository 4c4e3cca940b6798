import type { Upstream } from "../upstream.ts";

/** A shorter value of a header or a query is no key, and hiding it would garble the message. */
export const TELLING_LENGTH = 8;

/** Returns the function that takes an upstream's credentials out of what it has said. */
export function redactor({ apiKey, headers, urls }: Upstream): (text: string) => string {
  const query = urls.flatMap(({ searchParams }) => [...searchParams.values()]);
  return secretHider([...Object.values(headers), ...query], apiKey);
}

/** `values` may hold secrets, and `key` is one however short it is. */
export function secretHider(values: string[], key?: string): (text: string) => string {
  const words = values.flatMap((value) => value.split(" "));
  const given = [key ?? [], words.filter(({ length }) => length >= TELLING_LENGTH)].flat();
  const secrets = given.flatMap((value) => [value, encodeURIComponent(value)]);

  return (text) => secrets.reduce(hideSecret, text);
}

/** Hides the start of a secret too, because the text may have been cut in the middle of one. */
export function hideSecret(text: string, secret: string): string {
  const remainder = secret.slice(TELLING_LENGTH);
  const [before = "", ...pieces] = text.split(secret.slice(0, TELLING_LENGTH));

  const rests = pieces.map((piece) => {
    let length = 0;
    while (length < remainder.length && piece[length] === remainder[length]) length++;
    return piece.slice(length);
  });
  return [before, ...rests].join("[redacted]");
}
