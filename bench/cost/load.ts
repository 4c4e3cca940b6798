import type { Ask } from "../support/ask.ts";
import { type Client, repeating, WORKLOADS } from "./workloads.ts";

/** Keeps a workload's clients busy for about this long. Gives the number of requests. */
export function runWorkload(gateway, workload: string, seconds: number): Promise<number> {
  gateway.clients ??= {};
  gateway.clients[workload] ??= WORKLOADS[workload]();
  return keepBusy(gateway, gateway.clients[workload], seconds);
}

/** Gives the gateway's CPU time for each request of a workload. */
export const cpuPerRequest = (gateway, workload: string, seconds: number) =>
  cpuOf(gateway, () => runWorkload(gateway, workload, seconds));

/** The same, for clients that all repeat one request. */
export const cpuPerAsk = (gateway, repeated: Ask, seconds: number) =>
  cpuOf(gateway, () => keepBusy(gateway, repeating(repeated), seconds));

async function cpuOf(gateway, run: () => Promise<number>): Promise<number> {
  const before = gateway.cpuMs();
  const requests = await run();
  return (gateway.cpuMs() - before) / requests;
}

async function keepBusy(gateway, clients: Client[], seconds: number): Promise<number> {
  const end = performance.now() + seconds * 1000;
  let requests = 0;

  async function keepAsking(client: Client): Promise<void> {
    do {
      const made = await client(gateway);
      requests += made;
    } while (performance.now() < end);
  }

  // All are awaited, so that a failed workload leaves no requests to run beside the next one.
  const outcomes = await Promise.allSettled(clients.map(keepAsking));
  const failure = outcomes.find(({ status }) => status === "rejected");
  if (failure) throw failure.reason;
  return requests;
}
