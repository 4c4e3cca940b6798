import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { findFreePort, startServerProcess } from "../e2e/support/server-process.ts";

const COMMAND = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const MS_PER_TICK = 10;

/** Runs the built command, and reads its CPU time, of all threads, from Linux's /proc. */
export async function startRouter(flags: string[]) {
  const port = await findFreePort();
  const origin = `http://127.0.0.1:${port}`;
  const server = await startServerProcess({
    command: process.execPath,
    args: [COMMAND, "serve", "--port", String(port), ...flags],
    readyUrl: `${origin}/health`,
  });

  return {
    stop: server.stop,

    cpuMs(): number {
      const fields = readFileSync(`/proc/${server.pid}/stat`, "utf8").split(") ")[1].split(" ");
      return (Number(fields[11]) + Number(fields[12])) * MS_PER_TICK;
    },

    post: (body: object) =>
      fetch(`${origin}/v1/responses`, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify(body),
      }),
  };
}
