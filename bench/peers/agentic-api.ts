import { findFreePort } from "../../e2e/support/server-process.ts";
import { startProcess } from "../support/process.ts";
import { install, OFFLINE, type SetUp } from "./peer.ts";

/** vLLM's gateway, without its Python launcher. It checks no key, since it has only OIDC. */
export async function startAgenticApi({ engine, db }: SetUp) {
  const { command, version } = install("agentic-api", "agentic-server");
  const port = await findFreePort();
  const flags = [
    ["--gateway-host", "127.0.0.1", "--gateway-port", `${port}`, "--llm-api-base", engine],
    db ? ["--db-url", db] : [],
  ].flat();
  return { version, ...(await startProcess([command, ...flags], port, OFFLINE)) };
}
