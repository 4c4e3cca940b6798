/** A token lasts about an hour, so this is far more than running turns can still be using. */
const MAX_TOKENS = 64;

/** The list belongs to the process, because a turn may outlive a reload of its upstream. */
const tokens = new Set<string>();

/** Records an access token that is about to be sent, so that it is redacted like a configured key. */
export function rememberToken(token: string): void {
  tokens.delete(token);
  tokens.add(token);

  const [oldest] = tokens;
  if (oldest && tokens.size > MAX_TOKENS) tokens.delete(oldest);
}

export function issuedTokens(): string[] {
  return [...tokens];
}
