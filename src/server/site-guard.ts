import type { IncomingHttpHeaders } from "node:http";
import { isLoopback } from "../base/loopback.ts";
import { ApiError, quote } from "../protocol/errors.ts";

export interface Sites {
  allow_anonymous: boolean;
  allowed_hosts: string[];
  cors_origins: string[];
}

/**
 * Without keys, any web page that the user opens could use the server: by a request from its own
 * origin, or by pointing its own name at this address. The browser's headers give both away.
 */
export function refuseForeignSites({ host = "", origin }: IncomingHttpHeaders, sites: Sites): void {
  const { allow_anonymous, allowed_hosts, cors_origins } = sites;
  const name = host.replace(/:\d*$/, "").toLowerCase();

  // A server that is open to other machines cannot know its names unless it is told them.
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
