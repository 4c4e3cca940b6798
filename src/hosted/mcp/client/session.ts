import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import * as z from "zod";
import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import {
  MIN_SECRET_LENGTH,
  prefixRedactor,
  REDACTED,
  secretsToRedact,
} from "../../../base/redact.ts";
import { lenient } from "../../../base/zod-schemas.ts";
import { messageOf } from "../../../protocol/errors.ts";
import type { McpListedTool } from "../schemas.ts";
import type { McpSettings, ServerSettings } from "../settings.ts";
import type { ToolResult, ToolServer } from "../tool-server.ts";
import type { McpConnection } from "./connect.ts";

/** No model can choose among more tools than this. */
const MAX_TOOLS = 1000;
const MAX_PAGES = 100;
const MAX_MESSAGE_LENGTH = 1000;
const INTERNAL_ERROR = -32_603;

const part = z.object({
  type: z.string(),
  text: lenient(z.string()),
  resource: lenient(z.object({ text: z.string() })),
  uri: lenient(z.string()),
});
const callResult = z.object({
  content: z.array(part).default([]),
  structuredContent: z.unknown().optional(),
  isError: lenient(z.boolean()),
});

interface SessionOptions {
  label: string;
  address: string;
  server: ServerSettings;
  settings: McpSettings;
  mayRedirectTo(url: URL): boolean;
}

type ClientTask<Result> = (
  client: Client,
  options: { signal: AbortSignal; timeout: number },
) => Promise<Result>;

/** One turn's session with one server, so that no state passes between turns or tenants. */
export class ServerSession implements ToolServer {
  readonly address: string;
  readonly #plan: SessionOptions;
  readonly #hide: (text: string) => string;
  /** Holds a controller for each listing or call that is waiting for its answer. */
  readonly #waiting = new Set<AbortController>();
  #connection: Promise<McpConnection> | undefined;

  constructor(plan: SessionOptions) {
    const { url, headers, env } = plan.server;
    const query = url ? [...new URL(url).searchParams.values()] : [];
    this.address = plan.address;
    this.#plan = plan;
    this.#hide = prefixRedactor(
      secretsToRedact([...Object.values(headers), ...Object.values(env), ...query]),
    );
  }

  list(signal: AbortSignal) {
    return this.#use(listAll, signal).then(
      (tools) => ({ tools }),
      (error) => ({ tools: [], error: this.#explain(error) }),
    );
  }

  async call(name: string, given: JsonObject, signal: AbortSignal): Promise<ToolResult> {
    try {
      const use: ClientTask<unknown> = (client, options) =>
        client.callTool({ name, arguments: given }, undefined, options);
      const result = callResult.parse(await this.#use(use, signal));
      const text = textOf(result);
      if (!result.isError) return { output: this.#hideToken(text) };
      return { error: { type: "mcp_tool_execution_error", content: this.#hide(text) } };
    } catch (error) {
      const code =
        isJsonObject(error) && Number.isInteger(error.code) ? Number(error.code) : INTERNAL_ERROR;
      return { error: { type: "mcp_protocol_error", code, message: this.#explain(error) } };
    }
  }

  async close(): Promise<void> {
    const connection = this.#connection;
    this.#connection = undefined;
    await connection?.then(({ close }) => close()).catch(() => {});
  }

  async #use<Result>(use: ClientTask<Result>, outer: AbortSignal): Promise<Result> {
    const seconds = this.#plan.settings.timeout;
    const timeout = seconds * 1000;
    const limit = new AbortController();
    const timer = setTimeout(
      () => limit.abort(new Error(`it did not answer in ${seconds} s`)),
      timeout,
    );
    const signal = AbortSignal.any([outer, limit.signal]);
    this.#waiting.add(limit);

    try {
      this.#connection ??= this.#connect(signal);
      // The SDK's own time-out would otherwise come after a minute.
      return await use((await this.#connection).client, { signal, timeout: 2 * timeout });
    } catch (error) {
      // The server has forgotten the session, so the next call must begin another.
      if (isJsonObject(error) && error.code === 404) void this.close();
      throw limit.signal.reason ?? error;
    } finally {
      clearTimeout(timer);
      this.#waiting.delete(limit);
    }
  }

  async #connect(signal: AbortSignal): Promise<McpConnection> {
    const { server, settings, mayRedirectTo } = this.#plan;
    const { connect } = await import("./connect.ts");
    const guard = {
      mayRedirectTo,
      credentials: Object.keys(server.headers),
      maxBytes: settings.reply_bytes,
      onBroken: (error: unknown) => {
        for (const limit of this.#waiting) limit.abort(error);
        void this.close();
      },
    };
    return connect(server, guard, signal);
  }

  /** Hides only the token, because other headers may be ordinary words that a result needs. */
  #hideToken(text: string): string {
    const token = this.#plan.server.headers.authorization?.split(" ").at(-1);
    return token && token.length >= MIN_SECRET_LENGTH ? text.replaceAll(token, REDACTED) : text;
  }

  #explain(error: unknown): string {
    // For a failed connection, `fetch` says only "fetch failed", and the reason is in `cause`.
    const cause = error instanceof TypeError && error.cause ? error.cause : error;
    const reason = this.#hide(messageOf(cause)).slice(0, MAX_MESSAGE_LENGTH);
    return `MCP server '${this.#plan.label}' failed: ${reason}`;
  }
}

const listAll: ClientTask<McpListedTool[]> = async (client, options) => {
  const tools: McpListedTool[] = [];
  let cursor: string | undefined;

  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = await client.listTools({ cursor }, options);
    // The AI SDK accepts these fields when they are absent, but not when they are null.
    for (const { name, description, inputSchema, annotations } of page.tools) {
      tools.push({ name, description, input_schema: inputSchema, annotations });
    }
    if (tools.length > MAX_TOOLS) break;
    cursor = page.nextCursor;
    if (!cursor) return tools;
  }
  throw new Error(`it lists more than ${MAX_TOOLS} tools, or ${MAX_PAGES} pages of them`);
};

/** The text of a result. A part that is not text is replaced by a note that names its type. */
function textOf({ content, structuredContent }: z.output<typeof callResult>): string {
  if (content.length === 0) return JSON.stringify(structuredContent) ?? "";
  return content
    .map(({ type, text, resource, uri }) => text ?? resource?.text ?? uri ?? `[${type}, not shown]`)
    .join("\n");
}
