import { chatBackend } from "../backends/chat/chat-backend.ts";
import { DEMO_MODEL, demoBackend } from "../backends/demo-backend.ts";
import { UpstreamClient } from "../backends/http/upstream-client.ts";
import { responsesBackend } from "../backends/responses/responses-backend.ts";
import type { Upstream, UpstreamWatcher } from "../backends/upstream.ts";
import type { Limits } from "../protocol/limits.ts";
import type { Backend } from "../turn/backend.ts";
import { type ModelSource, ModelTable } from "./model-table.ts";

export interface RoutedUpstream extends Upstream {
  profileName: string;
  models?: Map<string, string>;
}

const DEMO: ModelSource = { backend: demoBackend, models: new Map([[DEMO_MODEL, DEMO_MODEL]]) };

/** Builds the model table. With no upstream it holds the demo alone. It waits for no engine. */
export async function connectUpstreams(
  upstreams: RoutedUpstream[],
  limits: Limits,
  watcher: UpstreamWatcher,
) {
  const sources: ModelSource[] = [];
  const close = () => Promise.all(sources.map(({ backend }) => backend.close()));

  try {
    for (const upstream of upstreams) {
      sources.push({ backend: await connect(upstream, limits, watcher), models: upstream.models });
    }
  } catch (error) {
    await close();
    throw error;
  }
  return { models: new ModelTable(sources.length > 0 ? sources : [DEMO]), close };
}

async function connect(
  upstream: Upstream,
  limits: Limits,
  watcher: UpstreamWatcher,
): Promise<Backend> {
  const { protocol } = upstream;
  if (protocol === "chat") return chatBackend(new UpstreamClient(upstream, limits), watcher);
  if (protocol === "responses") {
    return responsesBackend(new UpstreamClient(upstream, limits), watcher);
  }

  const { connectTokenBackend } = await import("../backends/tokens/connect.ts");
  return connectTokenBackend({ ...upstream, protocol }, limits, watcher);
}
