import { hash, timingSafeEqual } from "node:crypto";
import { DEFAULT_TENANT } from "../config/tenants.ts";
import type { Identity } from "../frontends/http/request-context.ts";
import { ApiError } from "../protocol/errors.ts";

interface Key extends Omit<Identity, "providerKey"> {
  key: string;
}

/** Tells whose key this is, or throws the 401. */
export type Authenticate = (key: string | undefined) => Identity;

const ANONYMOUS: Identity = { tenant: DEFAULT_TENANT, admin: true };

export function authenticator(keys: Key[]): Authenticate {
  if (keys.length === 0) return () => ANONYMOUS;
  const known = keys.map(({ key, ...identity }) => ({ digest: digestOf(key), identity }));

  return (given) => {
    // Every key is compared, and by its digest, so that the time taken tells nothing.
    const digest = digestOf(required(given));
    const [match] = known.filter((each) => timingSafeEqual(each.digest, digest));
    if (match) return match.identity;
    throw new ApiError("invalidKey", "Incorrect API key. Use one of this Callsign server's keys.");
  };
}

/** Each key is a tenant of its own, and it is for the upstream to say whether it is a good one. */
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
