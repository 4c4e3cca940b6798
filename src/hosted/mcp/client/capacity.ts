import { FairPool, type Release } from "../../../base/fair-pool.ts";
import { overloaded } from "../../../protocol/errors.ts";
import type { HostedTurn } from "../../../turn/tools/hosted-tool.ts";
import type { McpSettings, ServerSettings } from "../settings.ts";

/** A session over HTTP has a stream for the server's own messages, and one request at a time. */
const CONNECTIONS_PER_SESSION = 2;

/** The processes and the connections that the MCP sessions of all turns share. */
export class Capacity {
  readonly #processes: FairPool;
  readonly #connections: FairPool;
  readonly #waitMs: number;

  constructor({ max_processes, max_connections, queue_wait }: McpSettings) {
    this.#processes = new FairPool(max_processes);
    this.#connections = new FairPool(max_connections);
    this.#waitMs = queue_wait * 1000;
  }

  /** Takes what one session needs, or waits briefly for it and then throws an `overloaded` error. */
  async takeSession(
    { command }: ServerSettings,
    { tenant, observe }: HostedTurn,
    signal: AbortSignal,
  ): Promise<Release> {
    const release = await (command
      ? this.#processes.take(tenant, 1, this.#waitMs, signal)
      : this.#connections.take(tenant, CONNECTIONS_PER_SESSION, this.#waitMs, signal));
    if (release) return release;

    observe({ type: "request_shed", reason: "mcp" });
    const setting = command ? "max_processes" : "max_connections";
    throw overloaded(`mcp.${setting} leaves no room for this MCP server`);
  }

  /** Takes a further connection for a call that runs beside another, if one is free. */
  tryTakeConnection({ tenant }: HostedTurn): Release | undefined {
    return this.#connections.tryTake(tenant, 1);
  }
}
