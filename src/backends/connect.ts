import type { Limits } from "../protocol/limits.ts";
import type { Backend } from "../turn/backend.ts";
import { fitBackend } from "./accepted/fit-backend.ts";
import { chatBackend } from "./chat/chat-backend.ts";
import { WorkerClient } from "./http/worker-client.ts";
import { responsesBackends } from "./responses/responses-backend.ts";
import type { Upstream, UpstreamWatcher } from "./upstream.ts";

/** The way to one worker. */
export interface Connection {
  backend: Backend;
  /** Present if the worker speaks HTTP, so that requests can be relayed to it. */
  http?: WorkerClient;
}

/** Returns the function that connects each of an upstream's workers. It waits for no engine. */
export async function connector(
  upstream: Upstream,
  limits: Limits,
  watcher: UpstreamWatcher,
): Promise<(url: URL) => Connection> {
  const connect = await connectorOfProtocol(upstream, limits, watcher);
  return (url) => {
    const { backend, http } = connect(url);
    return { backend: fitBackend(backend, upstream), http };
  };
}

async function connectorOfProtocol(
  upstream: Upstream,
  limits: Limits,
  watcher: UpstreamWatcher,
): Promise<(url: URL) => Connection> {
  const { protocol } = upstream;
  if (protocol !== "chat" && protocol !== "responses") {
    const { tokenConnector } = await import("./tokens/connect.ts");
    return tokenConnector({ ...upstream, protocol }, limits, watcher);
  }

  const backendOn =
    protocol === "responses"
      ? responsesBackends(upstream, watcher)
      : (client: WorkerClient) => chatBackend(client, watcher);
  return (url) => {
    const http = new WorkerClient(upstream, url, limits);
    return { backend: backendOn(http), http };
  };
}
