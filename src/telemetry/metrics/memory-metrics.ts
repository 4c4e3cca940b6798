import { Gauge, type Registry } from "prom-client";

/** Reports how much of the memory budget is in use. */
export function addMemoryMetrics(
  registry: Registry,
  budget: { limit: number; held: number },
  cachedBytes: () => number,
): void {
  const registers = [registry];
  new Gauge({
    name: "callsign_memory_budget_bytes",
    help: "The memory that all requests may hold together",
    registers,
  }).set(budget.limit);
  new Gauge({
    name: "callsign_memory_held_bytes",
    help: "The memory that requests hold now, without the cache of histories",
    registers,
    collect() {
      this.set(budget.held);
    },
  });
  new Gauge({
    name: "callsign_memory_cached_bytes",
    help: "The memory that the cache of histories takes now",
    registers,
    collect() {
      this.set(cachedBytes());
    },
  });
}
