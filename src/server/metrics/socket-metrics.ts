import { Counter, Gauge, type Registry } from "prom-client";

/** What only WebSockets have. Their turns count among all others. */
export class SocketMetrics {
  countOpen = () => 0;
  readonly #steers;

  constructor(registry: Registry) {
    const registers = [registry];
    const open: Gauge = new Gauge({
      name: "callsign_open_websockets",
      help: "WebSocket connections that are open",
      collect: () => open.set(this.countOpen()),
      registers,
    });
    this.#steers = new Counter({
      name: "callsign_steer_events_total",
      help: "Steers that were accepted, that had to wait for a client's input, or that failed",
      labelNames: ["event"],
      registers,
    });
  }

  steered(event: "accepted" | "pending" | "failed"): void {
    this.#steers.inc({ event });
  }
}
