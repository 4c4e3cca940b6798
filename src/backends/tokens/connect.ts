import { messageOf } from "../../protocol/errors.ts";
import type { Limits } from "../../protocol/limits.ts";
import type { Observe } from "../../turn/observer.ts";
import { UpstreamErrors } from "../failures/upstream-errors.ts";
import { WorkerClient } from "../http/worker-client.ts";
import type { Connection } from "../registry.ts";
import type { TokenProtocol, Upstream } from "../upstream.ts";
import type { Engine } from "./engine.ts";
import { llamacppCompletion } from "./engines/llamacpp-completion.ts";
import { sglangGenerate } from "./engines/sglang-generate.ts";
import { vllmCompletions } from "./engines/vllm-completions.ts";
import { ModelCatalog } from "./model-catalog.ts";
import { TemplateShelf } from "./template-shelf.ts";
import { tokenBackend } from "./token-backend.ts";

type TokenUpstream = Upstream & { protocol: TokenProtocol };

const HTTP_ENGINES = {
  "sglang-generate": sglangGenerate,
  "vllm-completions": vllmCompletions,
  "llamacpp-completion": llamacppCompletion,
};

/** Rejects over a fault in the configured files. An engine that is not up yet is only reported. */
export async function tokenConnector(
  upstream: TokenUpstream,
  limits: Limits,
  observe: Observe,
): Promise<(url: URL) => Connection> {
  const errors = new UpstreamErrors(upstream, limits);
  const shelf = await TemplateShelf.open(upstream, errors).catch((cause) => {
    throw new Error(`Upstream '${upstream.name}': ${messageOf(cause)}`, { cause });
  });
  const openEngine = await engineOpener(upstream, limits);

  return (url) => {
    const { engine, http } = openEngine(url);
    const catalog = new ModelCatalog(upstream.tokens, engine, shelf);
    warmUp(engine, catalog).catch((error) =>
      observe({ type: "upstream_unready", upstream: upstream.name, reason: messageOf(error) }),
    );
    return { backend: tokenBackend({ upstream, engine, catalog, errors }), http };
  };
}

/** The first client need not wait for a tokenizer, nor be the one to find a wrong set-up. */
async function warmUp(engine: Engine, catalog: ModelCatalog): Promise<void> {
  const [name] = await catalog.listNames();
  if (name !== undefined) await catalog.find(name);
  await engine.checkHealth();
}

async function engineOpener(
  upstream: TokenUpstream,
  limits: Limits,
): Promise<(url: URL) => { engine: Engine; http?: WorkerClient }> {
  const { protocol } = upstream;
  if (protocol !== "sglang-grpc") {
    return (url) => {
      const http = new WorkerClient(upstream, url, limits);
      return { engine: HTTP_ENGINES[protocol](http), http };
    };
  }

  const [{ GrpcClient }, { grpcEngine }] = await Promise.all([
    import("./engines/grpc/grpc-client.ts"),
    import("./engines/grpc/grpc-engine.ts"),
  ]);
  return (url) => ({ engine: grpcEngine(new GrpcClient(upstream, url, limits)) });
}
