import { isJsonObject } from "../../base/json.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { Tool } from "../../protocol/tools.ts";

// The limits on what a request may ask of the hosted tools. docs/mcp.md states them.

export const MAX_SERVERS = 64;
/** No model can choose among more tools than this. */
export const MAX_LISTED_TOOLS = 1000;
/** The tools that all of a turn's servers offer together. */
export const MAX_OFFERED_TOOLS = 2000;
export const MAX_APPROVED_CALLS = 1000;
/** The arguments of those calls together. Checking their signatures holds the thread. */
export const MAX_APPROVED_LENGTH = 8 * 1024 * 1024;
/** MCP recommends at most 128 characters. */
export const MAX_NAME_LENGTH = 1024;

const MAX_FILTER_NAMES = 2000;
const MAX_HEADERS = 100;
const MAX_CREDENTIAL_LENGTH = 64 * 1024;
/** Each word may be a secret, and is searched for in the server's errors. */
const MAX_CREDENTIAL_WORDS = 500;

export function checkCount(count: number, limit: number, what: string, param: string): void {
  if (count <= limit) return;
  const message = `Too many ${what}: ${count}, and the limit is ${limit}. Send fewer.`;
  throw new ApiError("limitExceeded", message, { param });
}

/** Counts what an `mcp` tool holds before it is parsed, so that a refusal is quick. */
export function checkDeclaration(tool: Tool, param: string): void {
  const { allowed_tools, require_approval: rule, headers, authorization, server_url } = tool;
  checkFilter(allowed_tools, `${param}.allowed_tools`);
  if (isJsonObject(rule)) {
    for (const filter of [rule.always, rule.never])
      checkFilter(filter, `${param}.require_approval`);
  }

  const given = isJsonObject(headers) ? headers : {};
  const names = Object.keys(given);
  checkCount(names.length, MAX_HEADERS, "headers", `${param}.headers`);

  const texts = [server_url, authorization, ...names, ...Object.values(given)];
  const all = texts.filter((text) => typeof text === "string").join(" ");
  const place = "in an MCP server's URL, token and headers";
  checkCount(all.length, MAX_CREDENTIAL_LENGTH, `characters ${place}`, param);
  checkCount(all.split(/[ &+]|%20/).length, MAX_CREDENTIAL_WORDS, `words ${place}`, param);
}

function checkFilter(filter: unknown, param: string): void {
  const names = isJsonObject(filter) ? filter.tool_names : filter;
  if (Array.isArray(names)) checkCount(names.length, MAX_FILTER_NAMES, "names of tools", param);
}
