import type { FastifyRequest } from "fastify";
import { ApiError } from "../../protocol/errors.ts";
import type { Services } from "../services.ts";
import { refuseForeignSites } from "../site-guard.ts";

/** Holds a handshake to the keys as they are now, since a reload may have revoked its own. */
export function checkAccess({ headers, identity }: FastifyRequest, services: Services): void {
  const { current, sites } = services;
  if (!current.hasKeys) refuseForeignSites(headers, sites);

  // What the connection remembers belongs to the tenant that opened it.
  if (current.authenticate(headers.authorization).tenant !== identity.tenant) {
    throw new ApiError("invalidKey", "This key now belongs to another tenant. Connect again.");
  }
}
