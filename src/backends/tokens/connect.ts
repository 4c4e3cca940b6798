import { messageOf } from "../../protocol/errors.ts";
import type { Limits } from "../../protocol/limits.ts";
import type { Observe } from "../../turn/observer.ts";
import { UpstreamErrors } from "../failures/upstream-errors.ts";
import type { ConnectWorker } from "../protocol-definition.ts";
import type { Upstream } from "../upstream.ts";
import type { Engine, OpenEngine } from "./engine.ts";
import { ModelCatalog } from "./model-catalog.ts";
import { tokenSettingsSchema } from "./settings.ts";
import { TemplateCache } from "./template-cache.ts";
import { tokenBackend } from "./token-backend.ts";

/** Rejects if a configured file is unusable. An engine that is not up yet is only reported. */
export async function tokenConnector(
  configured: Upstream,
  limits: Limits,
  observe: Observe,
  openEngine: OpenEngine,
): Promise<ConnectWorker> {
  const upstream = { ...configured, tokens: tokenSettingsSchema.parse(configured.settings) };
  const errors = new UpstreamErrors(upstream, limits);
  const templates = await TemplateCache.open(upstream, errors).catch((cause) => {
    throw new Error(`Upstream '${upstream.name}': ${messageOf(cause)}`, { cause });
  });

  return (url) => {
    const engine = openEngine(upstream, url, limits);
    const catalog = new ModelCatalog(upstream, engine, templates);
    warmUp(engine, catalog).catch((error) =>
      observe({ type: "upstream_unready", upstream: upstream.name, reason: messageOf(error) }),
    );
    return { backend: tokenBackend({ upstream, engine, catalog, errors }), http: engine.http };
  };
}

/**
 * Loads the tokenizer and checks the engine early, so that the first client neither waits for that
 * nor is the one to discover a wrong set-up.
 */
async function warmUp(engine: Engine, catalog: ModelCatalog): Promise<void> {
  const [name] = await catalog.listNames();
  if (name !== undefined) await catalog.find(name);
  await engine.checkHealth();
}
