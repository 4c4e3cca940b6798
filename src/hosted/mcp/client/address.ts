/**
 * The form of a URL that is compared with `mcp.allow`. It omits the query, which may hold a key.
 */
export function addressOf({ protocol, host, pathname }: URL): string {
  return `${protocol}//${host}${pathname.replace(/\/$/, "")}`;
}

/** Returns undefined unless the text is an HTTP URL without a user or a password. */
export function parseServerUrl(text: string): URL | undefined {
  if (!URL.canParse(text)) return undefined;
  const url = new URL(text);
  return /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : undefined;
}
