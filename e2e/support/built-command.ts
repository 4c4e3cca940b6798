import { onTestFinished } from "vitest";
import { temporaryFolder } from "../../test/support/callsign.ts";
import { COMMAND } from "../../test/support/project.ts";
import { startCheckingProxy } from "./checking-proxy.ts";
import { findFreePort, startServerProcess } from "./server-process.ts";

/** Removes the settings of whoever runs the tests. */
export const WITHOUT_SETTINGS = Object.fromEntries(
  Object.keys(process.env)
    .filter((name) => name.startsWith("CALLSIGN_"))
    .map((name) => [name, undefined]),
);

/** Runs `callsign serve` as built, for one test, with its default database in a new folder. */
export async function serve(...flags: string[]) {
  const port = await findFreePort();
  const origin = `http://127.0.0.1:${port}`;
  const options = {
    command: process.execPath,
    args: [COMMAND, "serve", "--port", String(port), ...flags],
    readyUrl: `${origin}/health`,
    cwd: temporaryFolder(),
    env: WITHOUT_SETTINGS,
  };

  let server = await startServerProcess(options);
  onTestFinished(async () => {
    await server.stop();
  });
  const proxy = await startCheckingProxy(origin);

  return {
    origin,
    baseURL: `${proxy.url}/v1`,
    requests: proxy.requests,
    sockets: proxy.sockets,
    output: () => server.output(),
    stop: (signal) => server.stop(signal),
    signal: (name) => process.kill(server.pid, name),

    /** Kills the router without warning, unless it is dead, and starts it again as it was. */
    async restart() {
      await server.stop("SIGKILL");
      server = await startServerProcess(options);
    },
  };
}
