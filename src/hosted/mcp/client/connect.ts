import { once } from "node:events";
import { setTimeout as pause } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import {
  StreamableHTTPClientTransport,
  StreamableHTTPError,
} from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { ServerSettings } from "../settings.ts";
import { type FetchGuard, guardedFetch } from "./guarded-fetch.ts";
import { MCP_PACER } from "./pacing.ts";
import { startProcess } from "./start-process.ts";

export interface McpConnection {
  client: Client;
  close(): Promise<void>;
}

/** How long to wait for a server to confirm the end of a session. */
const TERMINATE_WAIT_MS = 1000;

/** Connects by whichever transport the server has. `signal` aborts only the connecting. */
export async function connect(
  server: ServerSettings,
  guard: FetchGuard,
  signal: AbortSignal,
): Promise<McpConnection> {
  const { url = "", headers, command } = server;
  await MCP_PACER.wait();
  if (command) {
    const { transport, stop } = await startProcess(command, server, guard);
    return over(transport, signal, stop);
  }

  const options = { requestInit: { headers }, fetch: guardedFetch(guard) };
  try {
    return await over(new StreamableHTTPClientTransport(new URL(url), options), signal);
  } catch (error) {
    // The specification says to fall back to the older SSE transport on these statuses.
    const isOlder =
      error instanceof StreamableHTTPError && [400, 404, 405].includes(error.code ?? 0);
    if (!isOlder) throw error;
    const fetch = guardedFetch({ ...guard, isSse: true });
    return over(new SSEClientTransport(new URL(url), { ...options, fetch }), signal);
  }
}

async function over(
  transport: Transport,
  signal: AbortSignal,
  stop = async () => {},
): Promise<McpConnection> {
  const client = new Client({ name: "callsign", version: "1" });

  async function close(): Promise<void> {
    if (transport instanceof StreamableHTTPClientTransport) {
      const terminating = transport.terminateSession().catch(() => {});
      await Promise.race([terminating, pause(TERMINATE_WAIT_MS, undefined, { ref: false })]);
    }
    await client.close();
    await stop();
  }

  try {
    // The SSE transport ignores the signal while it waits for its first event.
    await Promise.race([client.connect(transport), rejectionOn(signal)]);
    return { client, close };
  } catch (error) {
    await transport.close().then(stop);
    throw error;
  }
}

async function rejectionOn(signal: AbortSignal): Promise<never> {
  if (!signal.aborted) await once(signal, "abort");
  throw signal.reason;
}
