import { lowerCaseNames } from "../../../base/headers.ts";
import { ApiError, quote } from "../../../protocol/errors.ts";
import type { HostedTurn } from "../../../turn/tools/hosted-tool.ts";
import type { McpDeclaration } from "../schemas.ts";
import type { McpSettings, ServerSettings } from "../settings.ts";
import type { ToolServer } from "../tool-server.ts";
import { addressOf, parseServerUrl } from "./address.ts";
import { Capacity } from "./capacity.ts";
import { ReplyRoom } from "./reply-room.ts";
import { ServerSession } from "./session.ts";

/**
 * The headers that a request may not set for an MCP server. The HTTP client and the protocol set
 * them, and `host` could reach another site. An operator's configuration is less restricted.
 */
const RESERVED_HEADERS = /^(host|content-|transfer-|connection|keep-alive|upgrade|expect|mcp-)/i;

/** Opens sessions with the configured MCP servers, and with the URLs that `mcp.allow` lists. */
export class ServerDirectory {
  readonly #settings: McpSettings;
  readonly #configured: Map<string, ServerSettings>;
  readonly #allowed: Set<string>;
  readonly #capacity: Capacity;
  /** All the sessions of a turn, those of bound tools included, share one room. */
  readonly #rooms = new WeakMap<HostedTurn, ReplyRoom>();

  constructor(settings: McpSettings) {
    this.#settings = settings;
    this.#configured = new Map(Object.entries(settings.servers));
    this.#allowed = new Set(settings.allow.map((url) => addressOf(new URL(url))));
    this.#capacity = new Capacity(settings);
  }

  /** Throws if a request may not name this server. The session connects at its first use. */
  open(tool: McpDeclaration, param: string, turn: HostedTurn): ToolServer {
    const { server_label: label, server_url: url } = tool;
    const headers = headersOf(tool);

    if (url === undefined) {
      const server = this.openConfigured(label, turn, headers);
      if (server) return server;
      const message = `No MCP server ${quote(label)} is configured. Send a 'server_url', or use a name under mcp.servers.`;
      throw new ApiError("invalidValue", message, { param: `${param}.server_label` });
    }

    const parsed = parseServerUrl(url);
    if (parsed && this.#allowed.has(addressOf(parsed))) {
      return this.#session(label, { url, headers, args: [], env: {} }, turn);
    }
    const shown = URL.canParse(url) ? quote(addressOf(new URL(url))) : "that URL";
    const message = `This server may not connect to ${shown}. Its operator can add it to mcp.allow. Credentials belong in 'headers'.`;
    throw new ApiError("invalidValue", message, { param: `${param}.server_url` });
  }

  /** The configured headers outrank those that are given. */
  openConfigured(
    label: string,
    turn: HostedTurn,
    headers: Record<string, string> = {},
  ): ToolServer | undefined {
    const server = this.#configured.get(label);
    if (!server) return undefined;
    const merged = { ...headers, ...lowerCaseNames(server.headers) };
    return this.#session(label, { ...server, headers: merged }, turn);
  }

  #session(label: string, server: ServerSettings, turn: HostedTurn): ServerSession {
    const own = server.url && addressOf(new URL(server.url));
    const mayRedirectTo = (url: URL) => addressOf(url) === own || this.#allowed.has(addressOf(url));
    const address = own ?? `command:${label}`;
    const room = this.#rooms.get(turn) ?? new ReplyRoom(turn.memory, this.#settings);
    this.#rooms.set(turn, room);

    const shared = { settings: this.#settings, capacity: this.#capacity };
    return new ServerSession({ label, address, server, mayRedirectTo, turn, room, ...shared });
  }
}

function headersOf({ authorization, headers = {} }: McpDeclaration): Record<string, string> {
  const given = Object.entries(lowerCaseNames(headers)).filter(
    ([name]) => !RESERVED_HEADERS.test(name),
  );
  const token = authorization?.replace(/^Bearer /i, "");
  return { ...(token && { authorization: `Bearer ${token}` }), ...Object.fromEntries(given) };
}
