import type { Limits } from "../protocol/limits.ts";
import type { Backend } from "../turn/backend.ts";
import type { Observe } from "../turn/observer.ts";
import { fitBackend } from "./accepted/fit-backend.ts";
import { chatBackend } from "./chat/chat-backend.ts";
import { WorkerClient } from "./http/worker-client.ts";
import { responsesBackends } from "./responses/responses-backend.ts";
import type { Upstream } from "./upstream.ts";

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
  observe: Observe,
): Promise<(url: URL) => Connection> {
  const connect = await connectorOfProtocol(upstream, limits, observe);
  return (url) => {
    const { backend, http } = connect(url);
    return { backend: fitBackend(backend, upstream), http };
  };
}

async function connectorOfProtocol(
  upstream: Upstream,
  limits: Limits,
  observe: Observe,
): Promise<(url: URL) => Connection> {
  const { protocol } = upstream;
  if (protocol !== "chat" && protocol !== "responses") {
    const { tokenConnector } = await import("./tokens/connect.ts");
    return tokenConnector({ ...upstream, protocol }, limits, observe);
  }

  const backendOn =
    protocol === "responses"
      ? responsesBackends(upstream, observe)
      : (client: WorkerClient) => chatBackend(client, observe);
  return (url) => {
    const http = new WorkerClient(upstream, url, limits);
    return { backend: backendOn(http), http };
  };
}
