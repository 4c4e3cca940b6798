import { once } from "node:events";
import { setTimeout as pause } from "node:timers/promises";
import {
  Client,
  type ClientOptions,
  ProtocolError,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { messageOf } from "../../../protocol/errors.ts";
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

/** From this revision on, a client begins with `server/discover`, and there is no `initialize`. */
const DISCOVERY: ClientOptions = { versionNegotiation: { mode: { pin: "2026-07-28" } } };

/** With these statuses a server says that it takes another revision or another transport. */
const MISMATCH_STATUSES = [400, 404, 405];

const UNSUPPORTED_REVISION = /"code":\s*-32022\b/;

/** Connects by whichever transport and revision the server has. `signal` aborts only the connecting. */
export async function connect(
  server: ServerSettings,
  guard: FetchGuard,
  signal: AbortSignal,
): Promise<McpConnection> {
  const { url = "", headers, command } = server;
  await MCP_PACER.wait();
  if (command) {
    const { openTransport, stop } = await startProcess(command, server, guard);
    try {
      const { client, close } = await inAnyRevision(openTransport, signal);
      return { client, close: () => close().finally(stop) };
    } catch (error) {
      await stop();
      throw error;
    }
  }

  // The guarded `fetch` decides which redirects are followed, so the SDK must leave them to it.
  const options = { requestInit: { headers }, redirectPolicy: "follow" } as const;
  try {
    const streamable = { ...options, fetch: guardedFetch(guard) };
    const openTransport = () => new StreamableHTTPClientTransport(new URL(url), streamable);
    return await inAnyRevision(openTransport, signal);
  } catch (error) {
    // A server that names its revisions is no SSE server, and its own error says more.
    if (!isMismatch(error) || UNSUPPORTED_REVISION.test(messageOf(error))) throw error;
    const fetch = guardedFetch({ ...guard, isSse: true });
    return over(new SSEClientTransport(new URL(url), { ...options, fetch }), signal);
  }
}

/**
 * Tries `initialize` first, because some older servers exit or hang at any other first request,
 * whereas a newer one only refuses it.
 */
async function inAnyRevision(openTransport: () => Transport, signal: AbortSignal) {
  try {
    return await over(openTransport(), signal);
  } catch (refusal) {
    if (!(refusal instanceof ProtocolError) && !isMismatch(refusal)) throw refusal;
    return over(openTransport(), signal, DISCOVERY).catch(() => Promise.reject(refusal));
  }
}

function isMismatch(error: unknown): boolean {
  return error instanceof SdkHttpError && MISMATCH_STATUSES.includes(error.status);
}

async function over(
  transport: Transport,
  signal: AbortSignal,
  options?: ClientOptions,
): Promise<McpConnection> {
  const client = new Client({ name: "callsign", version: "1" }, options);
  // This hands over these results unvalidated. The SDK would refuse a whole list for one odd tool,
  // and would hold the thread for long over a result with many parts.
  for (const method of ["tools/list", "tools/call"]) client.acceptResultType(method, "complete");

  async function close(): Promise<void> {
    if (transport instanceof StreamableHTTPClientTransport) {
      const terminating = transport.terminateSession().catch(() => {});
      await Promise.race([terminating, pause(TERMINATE_WAIT_MS, undefined, { ref: false })]);
    }
    await client.close();
  }

  try {
    // The SSE transport ignores the signal while it waits for its first event.
    await Promise.race([client.connect(transport), rejectionOn(signal)]);
    return { client, close };
  } catch (error) {
    await transport.close();
    throw error;
  }
}

async function rejectionOn(signal: AbortSignal): Promise<never> {
  if (!signal.aborted) await once(signal, "abort");
  throw signal.reason;
}
