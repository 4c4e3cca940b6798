import { hash, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { isLoopback } from "../base/loopback.ts";
import { DEFAULT_TENANT } from "../config/tenants.ts";
import type { Identity } from "../frontends/http/request-context.ts";
import { ApiError, quote } from "../protocol/errors.ts";

interface ConfiguredKey extends Omit<Identity, "providerKey"> {
  key: string;
}

/** Returns the identity that a key belongs to, or throws a 401. */
export type Authenticate = (key: string | undefined) => Identity;

const ANONYMOUS: Identity = { tenant: DEFAULT_TENANT, admin: true };

/** Authenticates by the configured keys. If there are none, everyone is an admin. */
export function authenticator(keys: ConfiguredKey[]): Authenticate {
  if (keys.length === 0) return () => ANONYMOUS;
  const known = keys.map(({ key, ...identity }) => ({ digest: digestOf(key), identity }));

  return (given) => {
    // Compare every key, by digest and in constant time, so that timing reveals nothing.
    const digest = digestOf(required(given));
    const [match] = known.filter((each) => timingSafeEqual(each.digest, digest));
    if (match) return match.identity;
    throw new ApiError("invalidKey", "Incorrect API key. Use one of this Callsign server's keys.");
  };
}

/** Treats each provider key as a tenant of its own. The upstream decides whether it is valid. */
export const byProviderKey: Authenticate = (given) => {
  const providerKey = required(given);
  return { tenant: `key:${digestOf(providerKey).toString("hex")}`, admin: false, providerKey };
};

function required(key: string | undefined): string {
  if (key) return key;
  throw new ApiError("invalidKey", "Missing API key. Send 'Authorization: Bearer YOUR_KEY'.");
}

function digestOf(key: string): Buffer {
  return hash("sha256", key, "buffer");
}

export interface SiteSettings {
  allow_anonymous: boolean;
  allowed_hosts: string[];
  cors_origins: string[];
}

/**
 * Protects a server without keys from web pages that its user opens. Such a page could send a
 * cross-origin request, which shows in `Origin`, or use DNS rebinding, which shows in `Host`.
 */
export function refuseForeignSites(
  { host = "", origin }: IncomingHttpHeaders,
  sites: SiteSettings,
): void {
  const { allow_anonymous, allowed_hosts, cors_origins } = sites;
  const name = host.replace(/:\d*$/, "").toLowerCase();

  // A server that is open to other machines cannot know its host names unless they are listed.
  const takesAnyName = allow_anonymous && allowed_hosts.length === 0;
  if (name && !takesAnyName && !isLoopback(name) && !allowed_hosts.includes(name)) {
    throw foreign("Host", host, "allowed_hosts");
  }

  if (origin === undefined || cors_origins.includes(origin) || cors_origins.includes("*")) return;
  if (origin.replace(/^https?:\/\//, "") !== host) throw foreign("Origin", origin, "cors_origins");
}

function foreign(header: string, value: string, setting: string): ApiError {
  return new ApiError(
    "foreignSite",
    `This server has no keys, so it refuses the ${header} ${quote(value)}. Add that to ` +
      `'${setting}', or give the server a key.`,
  );
}
