import { setTimeout as pause } from "node:timers/promises";
import { auditProcesses } from "../../mcp-servers.ts";
import { MCP_TRANSPORTS } from "../../script.ts";
import { eventually } from "../../waiting.ts";
import { many, requestOf } from "../bodies.ts";

const SAMPLE_MS = 250;

const serverOf = (server_label, fields) => ({
  type: "mcp",
  server_label,
  require_approval: "never",
  ...fields,
});

const turnWith = (model, tools, stream = false) =>
  requestOf("responses", { model, input: "Go", store: false, tools, stream });

export const MCP = {
  "mcp-results": {
    run({ client, size }) {
      const turns = MCP_TRANSPORTS.map((name, at) =>
        turnWith(`floods-${name}`, [serverOf(name)], at % 2 === 0),
      );
      return client.together(turns.length * size.count(2), turns);
    },
  },

  "mcp-pages": {
    run({ client, size }) {
      const turns = MCP_TRANSPORTS.map((name) => turnWith("quick", [serverOf(`paged-${name}`)]));
      return client.together(turns.length * size.count(6), turns);
    },
  },

  "mcp-servers": {
    passesLimits: true,
    run({ client, size, mcp }) {
      const server_url = mcp.urls.sse;
      const turns = [2000, size.count(64)].map((count) =>
        turnWith(
          "slow",
          many(count, (at) => serverOf(`server_${at}`, { server_url })),
        ),
      );
      return client.together(size.count(30), turns);
    },
  },

  "mcp-processes": {
    async run({ client, size, mcp, ledger }) {
      let isRunning = true;
      const turns = client.together(size.count(300), [turnWith("waits", [serverOf("stdio")])]);
      void turns.finally(() => {
        isRunning = false;
      });

      let most = 0;
      while (isRunning) {
        most = Math.max(most, mcp.processes().length);
        await pause(SAMPLE_MS);
      }
      if (most > size.processes) ledger.violated("leak", "more processes than the cap", most);
      await turns;
    },
  },

  "mcp-orphans": {
    restarts: true,
    /** Each server has started a child and reads no input when the router is killed. */
    async run({ client, mcp, ledger, restart }) {
      const turns = client.together(2, [turnWith("blocks", [serverOf("stdio")])]);
      if (!(await eventually(() => mcp.processes().length === 4, SAMPLE_MS)))
        throw new Error("The MCP servers never became busy.");
      await restart(() => auditProcesses(mcp, ledger));
      await turns;
    },
  },
};
