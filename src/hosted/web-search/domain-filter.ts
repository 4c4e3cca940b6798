import * as z from "zod";
import { isJsonObject } from "../../base/json.ts";
import { lenient } from "../../base/zod-schemas.ts";
import type { Tool } from "../../protocol/tools.ts";
import { checkCount } from "../mcp/limits.ts";

const MAX_DOMAINS = 1000;
const MAX_DOMAIN_LENGTH = 2048;

const domains = lenient(z.array(z.string()).min(1));
const filters = z.object({ allowed_domains: domains, blocked_domains: domains });

export type DomainFilter = (url: string) => boolean;

/** Returns the test that a search tool's `filters` put to an address, if it has any. */
export function domainFilterOf(tool: Tool, param: string): DomainFilter | undefined {
  if (!isJsonObject(tool.filters)) return undefined;
  for (const list of [tool.filters.allowed_domains, tool.filters.blocked_domains]) {
    if (!Array.isArray(list)) continue;
    checkCount(list.length, MAX_DOMAINS, "domains", param);
    const longest = Math.max(...list.map((each) => (typeof each === "string" ? each.length : 0)));
    checkCount(longest, MAX_DOMAIN_LENGTH, "characters in a domain", param);
  }

  const given = filters.safeParse(tool.filters).data;
  const [allowed, blocked] = [given?.allowed_domains, given?.blocked_domains].map(
    (list) => list && new Set(list.map((domain) => domain.toLowerCase().replace(/\/$/, ""))),
  );
  if (!allowed && !blocked) return undefined;

  return (url) => {
    const scopes = scopesOf(new URL(url));
    const isIn = (list: Set<string>) => scopes.some((scope) => list.has(scope));
    return (!allowed || isIn(allowed)) && !(blocked && isIn(blocked));
  };
}

/** How many of a host's labels, and of a path's segments, a filter may name. */
const MAX_PARTS = 8;

/** The filters that would match an address: its host or a parent domain, with any start of its path. */
function scopesOf({ hostname, pathname }: URL): string[] {
  const labels = hostname.split(".").slice(-MAX_PARTS);
  const segments = pathname.toLowerCase().split("/", MAX_PARTS);
  return labels.flatMap((_, start) =>
    segments.map((_, end) => labels.slice(start).join(".") + segments.slice(0, end + 1).join("/")),
  );
}
