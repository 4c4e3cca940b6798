import { parseJsonObject } from "../../base/json.ts";
import { ApiError, quote } from "../../protocol/errors.ts";
import { OptionsSize } from "../../protocol/request-size.ts";
import type { Tool, ToolReference } from "../../protocol/tools.ts";
import type { CallWriter } from "../../turn/backend.ts";
import type { History } from "../../turn/history/entry.ts";
import type { FunctionNames } from "../../turn/tools/function-names.ts";
import type {
  HostedCallTarget,
  HostedFunction,
  HostedSession,
  HostedTool,
  HostedTurn,
  OpenItem,
  PastCalls,
} from "../../turn/tools/hosted-tool.ts";
import { keyOf } from "../../turn/tools/list-tools.ts";
import { settleAll } from "../../turn/tools/settle-all.ts";
import { bufferCall, openHostedItem } from "../hosted-item.ts";
import type { ApprovedCall } from "./approvals.ts";
import { APPROVAL_PREFIX, checkApprovals, claimAll } from "./approvals.ts";
import { statedResult } from "./call-result.ts";
import type { ServerDirectory } from "./client/server-directory.ts";
import { listServerTools, openMcpCall } from "./items.ts";
import { MAX_NAME_LENGTH, MAX_OFFERED_TOOLS } from "./limits.ts";
import { readApprovals } from "./read-approvals.ts";
import { ownItems, pastCalls, pastLists } from "./replay.ts";
import type { McpListedTool } from "./schemas.ts";
import type { DeclaredServer } from "./servers.ts";
import {
  allowedAmong,
  declaredServers,
  isOwnServer,
  needsApproval,
  subjectOf,
  usableLists,
} from "./servers.ts";

const PREFIX = "mcp__";

/** No declared server has a longer label, but one in a replayed item may. */
const MAX_LABEL_LENGTH = 64;

/** The tools of MCP servers. A connector belongs to its provider, so it is left to the upstream. */
export function mcpTool(directory: ServerDirectory): HostedTool {
  return {
    itemTypes: new Set([
      "mcp_list_tools",
      "mcp_call",
      "mcp_approval_request",
      "mcp_approval_response",
    ]),
    resultIn: statedResult,
    begin: async (turn) => new McpSession(turn, declaredServers(turn, directory)),
  };
}

class McpSession implements HostedSession {
  readonly #turn: HostedTurn;
  /** Both maps are keyed by a server's label. */
  readonly #servers: Map<string, DeclaredServer>;
  #lists = new Map<string, McpListedTool[]>();
  #approved: ApprovedCall[] = [];
  #labels: Set<unknown> | undefined;

  constructor(turn: HostedTurn, servers: Map<string, DeclaredServer>) {
    this.#turn = turn;
    this.#servers = servers;
  }

  serves(tool: Tool): boolean {
    return isOwnServer(tool);
  }

  isReferencedBy({ type }: ToolReference): boolean {
    return type === "mcp";
  }

  ownerOf({ server_label }: ToolReference): string {
    return `MCP server ${quote(`${server_label}`)}`;
  }

  async checkHistory(history: History): Promise<boolean> {
    const { request, seal } = this.#turn;
    const items = await ownItems(history, request);
    const { approved } = readApprovals(items, new Set(history.stored), this.#turn);
    this.#approved = checkApprovals(approved, request, this.#servers, seal);
    this.#lists = usableLists(this.#servers, pastLists(items));
    return approved.length > 0;
  }

  async replay(history: History, names: FunctionNames): Promise<PastCalls> {
    const { request, unansweredCalls } = this.#turn;
    const items = await ownItems(history, request);
    // `checkHistory` has already counted the repairs.
    const options = { unansweredCalls, repaired() {} };
    const { denials } = readApprovals(items, new Set(history.stored), options);
    return pastCalls(items, denials, (label, name) => this.#nameOf(label, name, names));
  }

  /** Lists the tools of each server that the history has no usable list of. */
  async prepare(openItem: OpenItem, signal: AbortSignal): Promise<void> {
    const unlisted = [...this.#servers].filter(([label]) => !this.#lists.has(label));
    // A refusal that comes before the first item is an HTTP error, even for a stream.
    await settleAll(unlisted.map(([, { server }]) => server.reserve(signal)));

    const listings = unlisted.map(async ([label, declared]) => {
      this.#lists.set(label, await listServerTools(openItem, declared, signal));
    });
    await settleAll(listings);
  }

  functions(names: FunctionNames): HostedFunction[] {
    const offers = [...this.#servers].map(([label, declared]) => {
      return {
        label,
        declared,
        allowed: allowedAmong(this.#lists.get(label) ?? [], declared.tool),
      };
    });
    const count = offers.reduce((sum, { allowed }) => sum + allowed.length, 0);
    if (count > MAX_OFFERED_TOOLS) {
      const message = `The MCP servers offer ${count} tools, and the limit is ${MAX_OFFERED_TOOLS}. Choose among them with 'allowed_tools'.`;
      throw new ApiError("limitExceeded", message, { param: "tools" });
    }
    const size = new OptionsSize(this.#turn.limits, "The tools that the MCP servers offer");
    for (const { allowed } of offers) size.add(allowed, "tools");

    return offers.flatMap(({ label, declared, allowed }) => {
      return allowed.map((listed, index): HostedFunction => {
        // A server's description is given once, with its first tool.
        const preface = index === 0 ? declared.tool.server_description : undefined;
        return {
          declaration: {
            type: "function",
            name: this.#nameOf(label, listed.name, names),
            description: [preface, listed.description].filter(Boolean).join("\n\n") || null,
            parameters: listed.input_schema,
            strict: null,
          },
          references: [
            { type: "mcp", server_label: label },
            { type: "mcp", server_label: label, name: listed.name },
          ],
          openCall: (target) => this.#openCall(declared, listed, target),
        };
      });
    });
  }

  async resumeCalls(target: HostedCallTarget, signal: AbortSignal): Promise<void> {
    for (const { id, run, ...call } of await claimAll(this.#approved, this.#turn, signal)) {
      const { id: approval_request_id, server_label, name } = call.request;
      const fields = { id, server_label, name, approval_request_id };
      const writer = openMcpCall(target, fields, (_, signal) => run(signal));
      Object.assign(writer.native, call.native, { replyEnd: undefined });
      writer.write(call.request.arguments);
      writer.close();
    }
  }

  close(): void {
    for (const { server } of this.#servers.values()) void server.close();
  }

  #openCall(declared: DeclaredServer, listed: McpListedTool, target: HostedCallTarget): CallWriter {
    const fields = { server_label: declared.tool.server_label, name: listed.name };
    if (!needsApproval(listed, declared.tool)) {
      return openMcpCall(target, fields, (text, signal) =>
        declared.server.call(listed.name, parseJsonObject(text) ?? {}, signal),
      );
    }

    return bufferCall((text, native) => {
      const call = { ...fields, arguments: text };
      const id = this.#turn.seal.signId(APPROVAL_PREFIX, subjectOf(declared, call));
      openHostedItem(
        target.openItem,
        { type: "mcp_approval_request", id, ...call },
        native,
      ).close();
    });
  }

  #nameOf(givenLabel: string, givenName: string, names: FunctionNames): string {
    const label = givenLabel.slice(0, MAX_NAME_LENGTH);
    const name = givenName.slice(0, MAX_NAME_LENGTH);
    const key = keyOf({ type: "function", namespace: PREFIX + label, name });
    const wanted = `${PREFIX}${label}__${name}`;
    return names.assign(key, wanted, this.#extendsAnotherLabel(label));
  }

  /**
   * Any name of the server `a__b` could also be one of the server `a`, so the longer label always
   * gets a hash. If the first to ask kept the name, names would change and spoil the prompt cache.
   */
  #extendsAnotherLabel(label: string): boolean {
    if (!`${label}_`.includes("__")) return false;
    this.#labels ??= new Set(this.#turn.request.tools?.map((tool) => tool.server_label));
    const separators = [...`${label.slice(0, MAX_LABEL_LENGTH)}_`.matchAll(/_(?=_)/g)];
    return separators.some(({ index }) => this.#labels?.has(label.slice(0, index)));
  }
}
