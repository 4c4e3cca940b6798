import { findFreePort } from "../../e2e/support/server-process.ts";
import { COMMAND } from "../../test/support/project.ts";
import { startProcess } from "./process.ts";

export const KEY = "sk-benchmark-key";
export const HEADERS = { "content-type": "application/json", authorization: `Bearer ${KEY}` };

/** Runs the built command as it is shipped, with a key unless `env` is given. */
export async function startRouter(
  flags: string[],
  nodeFlags: string[] = [],
  main = COMMAND,
  env: object = { CALLSIGN_API_KEY: KEY },
) {
  const port = await findFreePort();
  const command = [process.execPath, ...nodeFlags, main, "serve", "--port", `${port}`, ...flags];
  const router = await startProcess(command, port, env);

  return {
    ...router,
    post: (body: object) =>
      fetch(`${router.origin}/v1/responses`, {
        method: "POST",
        headers: HEADERS,
        body: JSON.stringify(body),
      }),
  };
}
