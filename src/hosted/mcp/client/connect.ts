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
import { type Guard, guardedFetch } from "./guarded-fetch.ts";
import { startProcess } from "./start-process.ts";

export interface Connection {
  client: Client;
  close(): Promise<void>;
}

/** How long a server gets to hear that its session has ended. */
const FAREWELL_MS = 1000;

/** Connects by whichever transport the server has. `signal` ends the attempt, and nothing later. */
export async function connect(
  server: ServerSettings,
  guard: Guard,
  signal: AbortSignal,
): Promise<Connection> {
  const { url = "", headers, command } = server;
  if (command) {
    const { transport, stop } = await startProcess(command, server, guard.maxBytes);
    return over(transport, signal, stop);
  }

  const options = { requestInit: { headers }, fetch: guardedFetch(guard) };
  try {
    return await over(new StreamableHTTPClientTransport(new URL(url), options), signal);
  } catch (error) {
    // This is how the specification says that a server of the older transport is found.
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
): Promise<Connection> {
  const client = new Client({ name: "callsign", version: "1" });

  async function close(): Promise<void> {
    if (transport instanceof StreamableHTTPClientTransport) {
      const farewell = transport.terminateSession().catch(() => {});
      await Promise.race([farewell, pause(FAREWELL_MS, undefined, { ref: false })]);
    }
    await client.close();
    await stop();
  }

  try {
    // The older transport waits for its first event with no regard for a signal.
    await Promise.race([client.connect(transport), rejectionOn(signal)]);
    return { client, close };
  } catch (error) {
    void transport.close().then(stop);
    throw error;
  }
}

async function rejectionOn(signal: AbortSignal): Promise<never> {
  if (!signal.aborted) await once(signal, "abort");
  throw signal.reason;
}
