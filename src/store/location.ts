import { homedir } from "node:os";
import { resolve } from "node:path";

export const IN_MEMORY = ":memory:";

type Location =
  | { kind: "sqlite"; path: string }
  | { kind: "postgres"; url: string; shown: string }
  | { kind: "unusable"; reason: string };

// An unescaped / ? or # in a password would push the rest of it into the parts that are shown.
// That leaves an @ where this allows none.
const POSTGRES_URL =
  /^(?<scheme>postgres(?:ql)?:\/\/)(?:(?<user>[^:/?#]*)(?::[^/?#]*)?@)?(?<place>(?:\[[^\]]*\]|[^:/?#@]*)(?::\d*)?(?:\/[^?#@]*)?)(?:\?(?:\w+=[^&#]*(?:&|$))*)?$/i;

/** Another URL or a libpq string. As a file's name, it would put its password on show. */
const CONNECTION_STRING = /^\s*[\w+:.-]{2,}:\/\/|^\s*postgres(ql)?:|(^|\s)(password|dbname)\s*=/i;

const UNUSABLE =
  "--db takes a file, :memory: or postgres://USER:PASSWORD@HOST:PORT/DATABASE. " +
  "In a password, write / ? # and % as %2F %3F %23 and %25.";

export function parseLocation(text: string): Location {
  const parts = POSTGRES_URL.exec(text)?.groups;
  if (parts) {
    const { scheme, user, place } = parts;
    return { kind: "postgres", url: text, shown: `${scheme}${user ? `${user}@` : ""}${place}` };
  }
  if (CONNECTION_STRING.test(text)) return { kind: "unusable", reason: UNUSABLE };

  const path = text === IN_MEMORY ? text : resolve(text.replace(/^~(?=\/)/, homedir));
  return { kind: "sqlite", path };
}
