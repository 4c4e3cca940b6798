import type { Upstream } from "../upstream.ts";

/** A shorter value of a header or a query is no key, and hiding it would garble the message. */
const TELLING_LENGTH = 8;

/** Returns the function that takes an upstream's credentials out of what it has said. */
export function redactor({ apiKey, headers, urls }: Upstream): (text: string) => string {
  const extras = [
    ...Object.values(headers).flatMap((value) => value.split(" ")),
    ...urls.flatMap(({ searchParams }) => [...searchParams.values()]),
  ].filter((value) => value.length >= TELLING_LENGTH);
  const given = apiKey ? [apiKey, ...extras] : extras;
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
