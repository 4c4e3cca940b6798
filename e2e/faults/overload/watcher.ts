import { fork } from "node:child_process";
import { once } from "node:events";
import { authorizationOf } from "../tenants.ts";

/** Starts the process in `second-tenant.mjs`. */
export async function startWatcher() {
  const child = fork(new URL("second-tenant.mjs", import.meta.url), { execArgv: [], env: {} });
  const [url] = await once(child, "message");
  const headers = { ...authorizationOf("second"), "content-type": "application/json" };

  return {
    upstream: { name: "tiny", urls: [url], models: ["tiny"] },
    begin: ({ origin, pid }) => child.send({ origin, pid, headers }),
    /** Gives the `peaks`, `failures` and `turns` since `begin`. */
    async end() {
      child.send({});
      return (await once(child, "message"))[0];
    },
    stop: () => child.kill("SIGKILL"),
  };
}
