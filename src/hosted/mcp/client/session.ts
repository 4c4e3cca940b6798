import { setMaxListeners } from "node:events";
import pLimit from "p-limit";
import * as z from "zod";
import type { Release } from "../../../base/fair-pool.ts";
import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { ApiError, messageOf } from "../../../protocol/errors.ts";
import type { HostedTurn } from "../../../turn/tools/hosted-tool.ts";
import type { McpListedTool } from "../schemas.ts";
import type { McpSettings, ServerSettings } from "../settings.ts";
import { type ToolResult, type ToolServer, wholeText } from "../tool-server.ts";
import { HEADER_MISMATCH } from "./argument-headers.ts";
import type { Capacity } from "./capacity.ts";
import type { McpConnection } from "./connect.ts";
import { DroppedReply, throwIfDropped } from "./read-messages.ts";
import type { ReplyRoom } from "./reply-room.ts";
import { callTool, listTools, type SendRequest } from "./requests.ts";
import { hideSecrets, hideToken } from "./secrets.ts";

const MAX_MESSAGE_LENGTH = 1000;
const INTERNAL_ERROR = -32_603;
const ANY_RESULT = z.unknown();

interface SessionOptions {
  label: string;
  address: string;
  server: ServerSettings;
  settings: McpSettings;
  mayRedirectTo(url: URL): boolean;
  turn: HostedTurn;
  room: ReplyRoom;
  capacity: Capacity;
}

type Task<Result> = (send: SendRequest) => Promise<Result>;

/** One turn's session with one server, so that no state passes between turns or tenants. */
export class ServerSession implements ToolServer {
  readonly address: string;
  readonly #plan: SessionOptions;
  /** Holds a controller for each listing or call that is waiting for its answer. */
  readonly #waiting = new Set<AbortController>();
  /** Over HTTP, a session has a connection for one request at a time. */
  readonly #ownConnection = pLimit(1);
  readonly #reservedCalls: Release[] = [];
  /** The session's share of the capacity. It is held for as long as `#connection` is. */
  #slot: Promise<Release> | undefined;
  #connection: Promise<McpConnection> | undefined;
  #listed: McpListedTool[] | undefined;

  constructor(plan: SessionOptions) {
    this.address = plan.address;
    this.#plan = plan;
  }

  async reserve(signal: AbortSignal): Promise<void> {
    const { capacity, server, turn } = this.#plan;
    // Each of a turn's sessions and calls listens to its signal.
    setMaxListeners(0, signal);
    this.#slot ??= capacity.takeSession(server, turn, signal);
    const slot = this.#slot;
    try {
      await slot;
    } catch (error) {
      if (this.#slot === slot) this.#slot = undefined;
      throw error;
    }
  }

  async reserveCall(signal: AbortSignal): Promise<void> {
    await this.reserve(signal);
    this.#reservedCalls.push(await this.#plan.room.admit("call"));
  }

  async list(signal: AbortSignal) {
    const { room } = this.#plan;
    const release = await room.admit("listing");
    try {
      this.#listed ??= await this.#use((send) => listTools(send, room), signal);
      return { tools: this.#listed };
    } catch (error) {
      // Nothing has run yet, so a refusal is better than a turn without these tools.
      const cause = error instanceof DroppedReply ? error.cause : error;
      if (isOverload(cause)) throw cause;
      return { tools: [], error: await this.#explain(error) };
    } finally {
      release();
    }
  }

  async call(name: string, given: JsonObject, signal: AbortSignal): Promise<ToolResult> {
    const { room, server } = this.#plan;
    let release: Release | undefined;
    try {
      release = this.#reservedCalls.pop() ?? (await room.admit("call"));
      const task = () => this.#use((send) => this.#callWithHeaders(send, name, given), signal);
      const { content, isError } = await this.#withConnection(task);
      if (isError) {
        const said = await hideSecrets(wholeText(content), server);
        return { error: { type: "mcp_tool_execution_error", content: said } };
      }
      const { text, data, media } = content;
      return {
        content: { text: hideToken(text, server), data: data && hideToken(data, server), media },
      };
    } catch (error) {
      const code = codeOf(error) ?? INTERNAL_ERROR;
      const message = explainShortage(error) ?? (await this.#explain(error));
      return { error: { type: "mcp_protocol_error", code, message } };
    } finally {
      release?.();
    }
  }

  async close(): Promise<void> {
    const [slot, connection] = [this.#slot, this.#connection];
    this.#slot = undefined;
    this.#connection = undefined;
    await connection?.then(({ close }) => close()).catch(() => {});
    await slot?.then((release) => release()).catch(() => {});
  }

  /** Only a listing tells which headers a call needs, so one is made if the server misses any. */
  async #callWithHeaders(send: SendRequest, name: string, given: JsonObject) {
    const { room } = this.#plan;
    const schemaIn = (tools: McpListedTool[] = []) =>
      tools.find((tool) => tool.name === name)?.input_schema;
    const schema = schemaIn(this.#listed);
    try {
      return await callTool(send, room, { name, given, schema });
    } catch (error) {
      if (schema || codeOf(error) !== HEADER_MISMATCH) throw error;
      this.#listed ??= await listTools(send, room);
      return callTool(send, room, { name, given, schema: schemaIn(this.#listed) });
    }
  }

  /** Calls run together while connections are free, and otherwise one after another. */
  #withConnection<Result>(task: () => Promise<Result>): Promise<Result> {
    const { server, capacity, turn } = this.#plan;
    if (server.command) return task();

    const isBusy = this.#ownConnection.activeCount + this.#ownConnection.pendingCount > 0;
    const release = isBusy ? capacity.tryTakeConnection(turn) : undefined;
    return release ? task().finally(release) : this.#ownConnection(task);
  }

  async #use<Result>(task: Task<Result>, outer: AbortSignal): Promise<Result> {
    // The slot is given back if the session breaks meanwhile.
    do await this.reserve(outer);
    while (!this.#slot);
    outer.throwIfAborted();

    const seconds = this.#plan.settings.timeout;
    const limit = new AbortController();
    setMaxListeners(0, limit.signal);
    const timer = setTimeout(
      () => limit.abort(new Error(`it did not answer in ${seconds} s`)),
      seconds * 1000,
    );
    // The SDK never removes its listener, which holds the result. So the signal that it gets must not
    // outlive the request, as one from `AbortSignal.any` would.
    const abort = () => limit.abort(outer.reason);
    outer.addEventListener("abort", abort);
    this.#waiting.add(limit);

    try {
      this.#connection ??= this.#connect(limit.signal);
      const { client } = await this.#connection;
      return await task(async (method, params, headers) => {
        // The SDK's own time-out would otherwise come after a minute.
        const options = { signal: limit.signal, timeout: 2000 * seconds, headers };
        const result = await client.request({ method, params }, ANY_RESULT, options);
        throwIfDropped(result);
        return result;
      });
    } catch (error) {
      // The server has forgotten the session, so the next call must begin another.
      if (codeOf(error) === 404) void this.close();
      throw limit.signal.reason ?? error;
    } finally {
      clearTimeout(timer);
      outer.removeEventListener("abort", abort);
      this.#waiting.delete(limit);
    }
  }

  async #connect(signal: AbortSignal): Promise<McpConnection> {
    const { server, settings, mayRedirectTo, turn, room } = this.#plan;
    const { json_depth, json_values } = turn.limits;
    const slot = this.#slot;
    const { connect } = await import("./connect.ts");
    const guard = {
      mayRedirectTo,
      credentials: Object.keys(server.headers),
      limits: { json_depth, json_values, reply_bytes: settings.reply_bytes, room },
      onBroken: (error: unknown) => {
        // A connection that has been closed already must not end its successor.
        if (this.#slot !== slot) return;
        for (const limit of this.#waiting) limit.abort(error);
        void this.close();
      },
    };
    return connect(server, guard, signal);
  }

  async #explain(error: unknown): Promise<string> {
    // For a failed connection, `fetch` says only "fetch failed", and the reason is in `cause`.
    const cause = error instanceof TypeError && error.cause ? error.cause : error;
    const said = messageOf(cause).slice(0, 2 * MAX_MESSAGE_LENGTH);
    const reason = (await hideSecrets(said, this.#plan.server)).slice(0, MAX_MESSAGE_LENGTH);
    const verb = error instanceof DroppedReply ? "sent a reply that was dropped" : "failed";
    return `MCP server '${this.#plan.label}' ${verb}: ${reason}`;
  }
}

/** The JSON-RPC code of a server's error, or else its HTTP status. */
function codeOf(error: unknown): number | undefined {
  const codes = isJsonObject(error) ? [error.code, error.status] : [];
  return error instanceof ApiError ? undefined : codes.find((code) => typeof code === "number");
}

function isOverload(error: unknown): boolean {
  return error instanceof ApiError && error.kind === "overloaded";
}

/** The model decides whether to call again, so it has to know whether the call has had its effect. */
function explainShortage(error: unknown): string | undefined {
  if (error instanceof DroppedReply)
    return `The call was made, but its result was dropped, because ${error.message}. Do not repeat a call that changes anything.`;
  return isOverload(error) ? `The call was not made. ${messageOf(error)}` : undefined;
}
