/** A shorter value of a header or a query is no key, and hiding it would garble the message. */
export const TELLING_LENGTH = 8;

export const HIDDEN = "[redacted]";

/** `values` may hold secrets, and `key` is one however short it is. */
export function secretsAmong(values: string[], key?: string): string[] {
  const words = values.flatMap((value) => value.split(" "));
  const given = [key || [], words.filter(({ length }) => length >= TELLING_LENGTH)].flat();
  return given.flatMap((value) => [value, encodeURIComponent(value.replace(/\p{Cs}/gu, ""))]);
}

/** Returns the function that takes secrets out of a message. */
export function secretHider(secrets: string[]): (text: string) => string {
  return (text) => secrets.reduce(hideSecret, text);
}

/**
 * Hides the start of a secret too, because the text may have been cut in the middle of one. The
 * whole word goes, right or wrong: else a client whose text is quoted could guess letter by letter.
 */
export function hideSecret(text: string, secret: string): string {
  const rest = secret.length > TELLING_LENGTH ? `[\\w${literally(`-${secret}`)}]*` : "";
  return text.replace(new RegExp(literally(secret.slice(0, TELLING_LENGTH)) + rest, "g"), HIDDEN);
}

/** Returns the function that takes whole secrets, and nothing else, out of JSON or other text. */
export function exactHider(secrets: string[]): (text: string) => string {
  const spellings = new Set(secrets.flatMap((each) => [each, JSON.stringify(each).slice(1, -1)]));
  if (spellings.size === 0) return (text) => text;

  const patterns = [...spellings]
    .sort((one, other) => other.length - one.length)
    // A short key, such as "x", is also a part of many words.
    .map((each) =>
      each.length < TELLING_LENGTH ? `(?<![\\w\\\\])${literally(each)}(?!\\w)` : literally(each),
    );
  const pattern = new RegExp(patterns.join("|"), "g");
  return (text) => text.replace(pattern, HIDDEN);
}

function literally(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|-]/g, "\\$&");
}
