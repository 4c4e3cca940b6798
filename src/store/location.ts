import { homedir } from "node:os";
import { resolve } from "node:path";

export const IN_MEMORY = ":memory:";

type DatabaseLocation =
  | { kind: "sqlite"; path: string }
  | { kind: "postgres"; url: string; printable: string }
  | { kind: "unusable"; reason: string };

// An unescaped / ? or # in a password would push the rest of it into the parts that are printed.
// Such a URL has an @ where this pattern allows none, so it does not match.
const POSTGRES_URL =
  /^(?<scheme>postgres(?:ql)?:\/\/)(?:(?<user>[^:/?#]*)(?::[^/?#]*)?@)?(?<place>(?:\[[^\]]*\]|[^:/?#@]*)(?::\d*)?(?:\/[^?#@]*)?)(?:\?(?:\w+=[^&#]*(?:&|$))*)?$/i;

/** Matches other URLs and libpq strings. Taken as a file name, one would expose its password. */
const CONNECTION_STRING = /^\s*[\w+:.-]{2,}:\/\/|^\s*postgres(ql)?:|(^|\s)(password|dbname)\s*=/i;

const UNUSABLE =
  "--db takes a file, :memory: or postgres://USER:PASSWORD@HOST:PORT/DATABASE. " +
  "In a password, write / ? # and % as %2F %3F %23 and %25.";

export function parseLocation(text: string): DatabaseLocation {
  const parts = POSTGRES_URL.exec(text)?.groups;
  if (parts) {
    const { scheme, user, place } = parts;
    return { kind: "postgres", url: text, printable: `${scheme}${user ? `${user}@` : ""}${place}` };
  }
  if (CONNECTION_STRING.test(text)) return { kind: "unusable", reason: UNUSABLE };

  const path = text === IN_MEMORY ? text : resolve(text.replace(/^~(?=\/)/, homedir));
  return { kind: "sqlite", path };
}
