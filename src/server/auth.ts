import { hash, timingSafeEqual } from "node:crypto";
import { ApiError } from "../protocol/errors.ts";

export interface Identity {
  tenant: string;
  admin: boolean;
  /** The client's key, when it is one that an upstream is to get. */
  providerKey?: string;
}

interface Key extends Omit<Identity, "providerKey"> {
  key: string;
}

/** Tells who sent an `Authorization` header, or throws the 401. */
export type Authenticate = (header: string | undefined) => Identity;

/** Owns the data of a server without keys, so that a key added later can open it. */
export const DEFAULT_TENANT = "default";

const ANONYMOUS: Identity = { tenant: DEFAULT_TENANT, admin: true };

export function authenticator(keys: Key[]): Authenticate {
  if (keys.length === 0) return () => ANONYMOUS;
  const known = keys.map(({ key, ...identity }) => ({ digest: digestOf(key), identity }));

  return (header) => {
    // Every key is compared, and by its digest, so that the time taken tells nothing.
    const digest = digestOf(tokenIn(header));
    const [match] = known.filter((each) => timingSafeEqual(each.digest, digest));
    if (match) return match.identity;
    throw new ApiError("invalidKey", "Incorrect API key. Use one of this Callsign server's keys.");
  };
}

/** Each key is a tenant of its own, and it is for the upstream to say whether it is a good one. */
export const byProviderKey: Authenticate = (header) => {
  const providerKey = tokenIn(header);
  return { tenant: `key:${digestOf(providerKey).toString("hex")}`, admin: false, providerKey };
};

function tokenIn(header: string | undefined): string {
  const token = /^Bearer +(\S+)$/i.exec(header ?? "")?.[1];
  if (token) return token;
  throw new ApiError("invalidKey", "Missing API key. Send 'Authorization: Bearer YOUR_KEY'.");
}

function digestOf(key: string): Buffer {
  return hash("sha256", key, "buffer");
}
