import { type ServiceError, status } from "@grpc/grpc-js";
import { matchesAny, QUEUE_FULL } from "../../../failures/patterns.ts";
import { WorkerError } from "../../../failures/worker-error.ts";
import type { Protocol } from "../../../registry.ts";
import type { Upstream } from "../../../upstream.ts";

/** The HTTP status by which each gRPC status is classified. Any other counts as 500. */
const HTTP_STATUSES = new Map([
  [status.INVALID_ARGUMENT, 400],
  [status.OUT_OF_RANGE, 400],
  // The engines use this for a grammar that they cannot follow.
  [status.FAILED_PRECONDITION, 400],
  [status.UNAUTHENTICATED, 401],
  [status.PERMISSION_DENIED, 403],
  [status.DEADLINE_EXCEEDED, 504],
  [status.UNAVAILABLE, 503],
  [status.RESOURCE_EXHAUSTED, 429],
]);

/**
 * gRPC's error for a message over either side's size limit. It is not a 429, because waiting does
 * not help.
 */
const TOO_LARGE = /larger than max/i;

/** The HTTP status that a gRPC error stands for. Undefined when the connection itself failed. */
export function httpStatusOf({ code, details, metadata }: ServiceError): number | undefined {
  // A refusal of the request may quote a client's text, so the patterns below are not applied to
  // it.
  if (HTTP_STATUSES.get(code) === 400) return 400;
  if (matchesAny(QUEUE_FULL, details)) return 429;
  if (TOO_LARGE.test(details)) return 500;

  // The client library reports a failed connection as UNAVAILABLE too, but with no headers.
  if (code === status.UNAVAILABLE && metadata.get("content-type").length === 0) return undefined;
  return HTTP_STATUSES.get(code) ?? 500;
}

/** A gRPC service that Callsign lacks, with the protocol for the same engine's HTTP port. */
export interface UnsupportedService {
  name: string;
  protocol: Protocol;
}

/** The error for a gRPC server that has none of the services that Callsign speaks. */
export function wrongService({ name }: Upstream, found?: UnsupportedService): WorkerError {
  const description = found
    ? `serves ${found.name}, a gRPC service that Callsign does not speak. Give it the engine's ` +
      `HTTP address, and the protocol ${found.protocol} or chat.`
    : "serves no gRPC service that Callsign speaks. Give it the engine's HTTP address.";
  return new WorkerError("unfit", "upstreamFailed", `Upstream '${name}' ${description}`);
}
