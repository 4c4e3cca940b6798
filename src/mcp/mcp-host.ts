import { ApiError, quote } from "../protocol/errors.ts";
import { lowerCased } from "../protocol/headers.ts";
import type { McpTool } from "../protocol/mcp.ts";
import type { ToolHost } from "../turn/hosted/tool-host.ts";
import { addressOf, parseServerUrl } from "./address.ts";
import { Session } from "./session.ts";
import type { McpSettings, ServerSettings } from "./settings.ts";

/**
 * The HTTP client and the protocol set these themselves, and `host` would reach another site. These
 * come from a request, so more is kept out than of the headers that an operator configures.
 */
const RESERVED_HEADERS = /^(host|content-|transfer-|connection|keep-alive|upgrade|expect|mcp-)/i;

/** The servers that the configuration names, and the URLs that it lets requests name. */
export function mcpHost(settings: McpSettings): ToolHost {
  const configured = new Map(Object.entries(settings.servers));
  const allowed = new Set(settings.allow.map((url) => addressOf(new URL(url))));

  function sessionWith(label: string, server: ServerSettings): Session {
    const own = server.url && addressOf(new URL(server.url));
    const mayRedirectTo = (url: URL) => addressOf(url) === own || allowed.has(addressOf(url));
    return new Session({
      label,
      address: own ?? `command:${label}`,
      server,
      settings,
      mayRedirectTo,
    });
  }

  return {
    maxCalls: settings.max_calls,

    serverFor(tool, param) {
      const { server_label: label, server_url: url } = tool;
      const named = configured.get(label);
      const headers = headersOf(tool);

      if (url === undefined) {
        if (named)
          return sessionWith(label, {
            ...named,
            headers: { ...headers, ...lowerCased(named.headers) },
          });
        const message = `No MCP server ${quote(label)} is configured. Send a 'server_url', or use a name under mcp.servers.`;
        throw new ApiError("invalidValue", message, { param: `${param}.server_label` });
      }

      const parsed = parseServerUrl(url);
      if (parsed && allowed.has(addressOf(parsed))) {
        return sessionWith(label, { url, headers, args: [], env: {} });
      }
      const shown = URL.canParse(url) ? quote(addressOf(new URL(url))) : "that URL";
      const message = `This server may not connect to ${shown}. Its operator can add it to mcp.allow. Credentials belong in 'headers'.`;
      throw new ApiError("invalidValue", message, { param: `${param}.server_url` });
    },

    searcher() {
      const { server: label = "", tool = "", argument = "" } = settings.web_search ?? {};
      const server = settings.web_search && configured.get(label);
      if (!server) return undefined;

      const session = sessionWith(label, server);
      return {
        search: (query, signal) => session.call(tool, { [argument]: query }, signal),
        close: () => session.close(),
      };
    },
  };
}

function headersOf({ authorization, headers = {} }: McpTool): Record<string, string> {
  const given = Object.entries(lowerCased(headers)).filter(
    ([name]) => !RESERVED_HEADERS.test(name),
  );
  const token = authorization?.replace(/^Bearer /i, "");
  return { ...(token && { authorization: `Bearer ${token}` }), ...Object.fromEntries(given) };
}
