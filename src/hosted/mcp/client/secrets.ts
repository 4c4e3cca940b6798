import {
  MIN_SECRET_LENGTH,
  REDACTED,
  redactSecret,
  secretsToRedact,
} from "../../../base/redact.ts";
import { TimeSlicer } from "../../../base/time-slicer.ts";
import type { ServerSettings } from "../settings.ts";

/** Hides all that a server was given which may be a secret. It reads the text once for each. */
export async function hideSecrets(text: string, { url, headers, env }: ServerSettings) {
  const query = url ? [...new URL(url).searchParams.values()] : [];
  const secrets = secretsToRedact([...Object.values(headers), ...Object.values(env), ...query]);
  const slicer = new TimeSlicer();
  let hidden = text;

  for (const secret of new Set(secrets)) {
    if (slicer.isExhausted) await slicer.yield();
    hidden = redactSecret(hidden, secret);
  }
  return hidden;
}

/** Hides only the token, because other headers may be ordinary words that a result needs. */
export function hideToken(text: string, { headers }: ServerSettings): string {
  const token = headers.authorization?.split(" ").at(-1);
  return token && token.length >= MIN_SECRET_LENGTH ? text.replaceAll(token, REDACTED) : text;
}
