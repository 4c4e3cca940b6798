import { readdirSync, readFileSync } from "node:fs";
import { bulkCommand, startBulkServer } from "../../test/support/mcp-bulk.mjs";
import { readOrder } from "./script.ts";
import { eventually } from "./waiting.ts";

/** The MCP servers of a run, with a label for each transport. */
export async function startMcpServers(folder) {
  /** How often each turn's call has been made. The calls over stdio are not seen. */
  const calls = new Map();
  const http = await startBulkServer(({ text }) => {
    const key = text && readOrder(text).key;
    calls.set(key, (calls.get(key) ?? 0) + 1);
  });

  /** The settings of all four, with these options for their listings. */
  function servers(listing = {}) {
    const query = new URLSearchParams(listing);
    const byUrl = Object.entries(http.urls).map(([name, url]) => [
      name,
      { url: `${url}?${query}` },
    ]);
    // The folder's name in its arguments marks a process as this run's own.
    return { ...Object.fromEntries(byUrl), stdio: bulkCommand({ ...listing, folder }) };
  }

  const processes = () => processesNaming(`"folder":${JSON.stringify(folder)}`);
  return { ...http, calls, servers, processes };
}

function processesNaming(text) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(text);
    } catch {
      return false;
    }
  });
}

/** No call is made twice, a completed turn has made its call, and no server outlives its turn. */
export async function auditMcp({ mcp, ledger }) {
  for (const turn of ledger.turns) {
    const count = mcp.calls.get(turn.key) ?? 0;
    const isDue = turn.server && turn.server !== "stdio" && turn.stored === "completed";
    if (count > 1) ledger.violated("twice", `it was made ${count} times`, turn);
    else if (isDue && count === 0) ledger.violated("half", "its MCP call was never made", turn);
  }
  await auditProcesses(mcp, ledger);
}

export async function auditProcesses(mcp, ledger) {
  if (await eventually(() => mcp.processes().length === 0, 100)) return;
  ledger.violated("leak", "MCP servers live on", mcp.processes());
}
