import { WorkerFault } from "../../../failures/worker-fault.ts";
import type { Protocol } from "../../../registry.ts";
import type { Upstream } from "../../../upstream.ts";

/** A gRPC service that Callsign lacks, with the protocol for the same engine's HTTP port. */
export interface UnspokenService {
  name: string;
  protocol: Protocol;
}

/** The error for a gRPC server that has none of the services that Callsign speaks. */
export function wrongService({ name }: Upstream, found?: UnspokenService): WorkerFault {
  const fault = found
    ? `serves ${found.name}, a gRPC service that Callsign does not speak. Give it the engine's ` +
      `HTTP address, and the protocol ${found.protocol} or chat.`
    : "serves no gRPC service that Callsign speaks. Give it the engine's HTTP address.";
  return new WorkerFault("unfit", "upstreamFailed", `Upstream '${name}' ${fault}`);
}
