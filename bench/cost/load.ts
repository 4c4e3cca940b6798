import { type Ask, ask } from "../support/ask.ts";
import { WORKLOADS } from "./workloads.ts";

const CONCURRENCY = 32;

/** Keeps 32 clients busy for about this long. Gives the gateway's CPU time for each request. */
export function cpuPerRequest(gateway, workload: string, seconds: number): Promise<number> {
  gateway.clients ??= {};
  gateway.clients[workload] ??= Array.from({ length: CONCURRENCY }, WORKLOADS[workload]);
  return measure(gateway, gateway.clients[workload], seconds);
}

/** The same, for clients that all repeat one request. */
export function cpuPerAsk(gateway, repeated: Ask, seconds: number): Promise<number> {
  return measure(
    gateway,
    Array(CONCURRENCY).fill(() => repeated),
    seconds,
  );
}

async function measure(gateway, clients: (() => Ask)[], seconds: number): Promise<number> {
  const end = performance.now() + seconds * 1000;
  const before = gateway.cpuMs();
  let requests = 0;

  async function keepAsking(next): Promise<void> {
    do {
      await ask(gateway, next());
      requests++;
    } while (performance.now() < end);
  }
  await Promise.all(clients.map(keepAsking));
  return (gateway.cpuMs() - before) / requests;
}
