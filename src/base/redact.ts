/** A header or query value shorter than this is not a key, and redacting it would garble text. */
export const MIN_SECRET_LENGTH = 8;

export const REDACTED = "[redacted]";

/**
 * Lists the strings to redact, both plain and URL-encoded: `key`, however short it is, and every
 * word of `values` that is long enough to be a secret.
 */
export function secretsToRedact(values: string[], key?: string): string[] {
  const words = values.flatMap((value) => value.split(" "));
  const given = [key || [], words.filter(({ length }) => length >= MIN_SECRET_LENGTH)].flat();
  return given.flatMap((value) => [value, encodeURIComponent(value.replace(/\p{Cs}/gu, ""))]);
}

/** Returns a function that applies `redactSecret` to a message for each of these secrets. */
export function prefixRedactor(secrets: string[]): (text: string) => string {
  return (text) => secrets.reduce(redactSecret, text);
}

/**
 * Redacts every word that starts as the secret does, because the text may have been truncated
 * inside the secret. The whole word goes even if the rest differs. Otherwise a client whose text is
 * quoted in the message could guess the secret letter by letter.
 */
export function redactSecret(text: string, secret: string): string {
  const rest = secret.length > MIN_SECRET_LENGTH ? `[\\w${escapeRegExp(`-${secret}`)}]*` : "";
  return text.replace(
    new RegExp(escapeRegExp(secret.slice(0, MIN_SECRET_LENGTH)) + rest, "g"),
    REDACTED,
  );
}

/** Returns a function that redacts only whole secrets, whether plain or JSON-escaped. */
export function exactRedactor(secrets: string[]): (text: string) => string {
  const forms = new Set(secrets.flatMap((each) => [each, JSON.stringify(each).slice(1, -1)]));
  if (forms.size === 0) return (text) => text;

  const patterns = [...forms]
    .sort((one, other) => other.length - one.length)
    // A short key, such as "x", is also part of many words, so it must match as a whole word.
    .map((each) =>
      each.length < MIN_SECRET_LENGTH
        ? `(?<![\\w\\\\])${escapeRegExp(each)}(?!\\w)`
        : escapeRegExp(each),
    );
  const pattern = new RegExp(patterns.join("|"), "g");
  return (text) => text.replace(pattern, REDACTED);
}

function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|-]/g, "\\$&");
}
