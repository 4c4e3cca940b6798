import { messageOf } from "../../protocol/errors.ts";
import type { Limits } from "../../protocol/limits.ts";
import type { Backend } from "../../turn/backend.ts";
import { UpstreamErrors } from "../failures/upstream-errors.ts";
import { UpstreamClient } from "../http/upstream-client.ts";
import type { TokenProtocol, Upstream, UpstreamWatcher } from "../upstream.ts";
import type { Engine } from "./engine.ts";
import { llamacppCompletion } from "./engines/llamacpp-completion.ts";
import { sglangGenerate } from "./engines/sglang-generate.ts";
import { vllmCompletions } from "./engines/vllm-completions.ts";
import { ModelCatalog } from "./model-catalog.ts";
import { tokenBackend } from "./token-backend.ts";

const HTTP_ENGINES = {
  "sglang-generate": sglangGenerate,
  "vllm-completions": vllmCompletions,
  "llamacpp-completion": llamacppCompletion,
};

/** Rejects over a fault in the configured files. An engine that is not up yet is only reported. */
export async function connectTokenBackend(
  upstream: Upstream & { protocol: TokenProtocol },
  limits: Limits,
  watcher: UpstreamWatcher,
): Promise<Backend> {
  const errors = new UpstreamErrors(upstream, limits);
  const engine = await openEngine(upstream, limits);
  const catalog = new ModelCatalog(upstream, engine, errors);

  await catalog.loadConfigured().catch(async (cause) => {
    await engine.close();
    throw new Error(`Upstream '${upstream.name}': ${messageOf(cause)}`, { cause });
  });

  // The first client need not wait for a tokenizer, nor be the one to find a wrong set-up.
  async function warmUp(): Promise<void> {
    const [name] = await catalog.listNames();
    if (name !== undefined) await catalog.find(name);
    await engine.checkHealth();
  }
  warmUp().catch((error) => watcher.foundUnready(upstream.name, messageOf(error)));

  return tokenBackend({ upstream, engine, catalog, errors });
}

async function openEngine(
  upstream: Upstream & { protocol: TokenProtocol },
  limits: Limits,
): Promise<Engine> {
  const { protocol } = upstream;
  if (protocol !== "sglang-grpc")
    return HTTP_ENGINES[protocol](new UpstreamClient(upstream, limits));

  const [{ GrpcClient }, { sglangGrpc }] = await Promise.all([
    import("./engines/grpc-client.ts"),
    import("./engines/sglang-grpc.ts"),
  ]);
  return sglangGrpc(new GrpcClient(upstream, limits));
}
