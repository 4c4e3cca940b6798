/** A header or query value shorter than this is not a key, and redacting it would garble text. */
export const TELLING_LENGTH = 8;

export const HIDDEN = "[redacted]";

/**
 * Lists the strings to redact, both plain and URL-encoded: `key`, however short it is, and every
 * word of `values` that is long enough to be a secret.
 */
export function secretsAmong(values: string[], key?: string): string[] {
  const words = values.flatMap((value) => value.split(" "));
  const given = [key || [], words.filter(({ length }) => length >= TELLING_LENGTH)].flat();
  return given.flatMap((value) => [value, encodeURIComponent(value.replace(/\p{Cs}/gu, ""))]);
}

/** Returns a function that applies `hideSecret` to a message for each of these secrets. */
export function secretHider(secrets: string[]): (text: string) => string {
  return (text) => secrets.reduce(hideSecret, text);
}

/**
 * Redacts every word that starts as the secret does, because the text may have been truncated
 * inside the secret. The whole word goes even if the rest differs. Otherwise a client whose text is
 * quoted in the message could guess the secret letter by letter.
 */
export function hideSecret(text: string, secret: string): string {
  const rest = secret.length > TELLING_LENGTH ? `[\\w${escapeRegExp(`-${secret}`)}]*` : "";
  return text.replace(
    new RegExp(escapeRegExp(secret.slice(0, TELLING_LENGTH)) + rest, "g"),
    HIDDEN,
  );
}

/** Returns a function that redacts only whole secrets, whether plain or JSON-escaped. */
export function exactHider(secrets: string[]): (text: string) => string {
  const forms = new Set(secrets.flatMap((each) => [each, JSON.stringify(each).slice(1, -1)]));
  if (forms.size === 0) return (text) => text;

  const patterns = [...forms]
    .sort((one, other) => other.length - one.length)
    // A short key, such as "x", is also part of many words, so it must match as a whole word.
    .map((each) =>
      each.length < TELLING_LENGTH
        ? `(?<![\\w\\\\])${escapeRegExp(each)}(?!\\w)`
        : escapeRegExp(each),
    );
  const pattern = new RegExp(patterns.join("|"), "g");
  return (text) => text.replace(pattern, HIDDEN);
}

function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|-]/g, "\\$&");
}
