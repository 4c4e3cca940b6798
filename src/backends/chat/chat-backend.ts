import type { Limits } from "../../protocol/limits.ts";
import { BASIC_CAPABILITIES, type Backend } from "../../turn/backend.ts";
import type { Observe } from "../../turn/observer.ts";
import { checkWindow, limitsOf } from "../hidden-cuts.ts";
import { WorkerClient } from "../http/worker-client.ts";
import type { ConnectWorker } from "../protocol-definition.ts";
import { shapeBody } from "../shape-body.ts";
import type { Upstream } from "../upstream.ts";
import { CompletionReader } from "./completion-reader.ts";
import { countChatTokens } from "./count-tokens.ts";
import { lengthIfCut } from "./cut-prompt.ts";
import { renderRequest } from "./render-request.ts";

export function chatConnector(upstream: Upstream, limits: Limits, observe: Observe): ConnectWorker {
  return (url) => {
    const http = new WorkerClient(upstream, url, limits);
    return { backend: chatBackend(http, observe), http };
  };
}

function chatBackend(client: WorkerClient, observe: Observe): Backend {
  const { upstream, errors, models } = client;
  const { name, profile } = upstream;

  return {
    capabilities: { ...BASIC_CAPABILITIES, readsCallIds: profile.call_ids !== "native" },
    listModels: (headers) => models.names(headers),
    windowOf: (model, headers) => models.windowOf(model, headers),
    countTokens: (call) => countChatTokens(call, client),
    checkHealth: () => client.checkHealth(),
    close: () => client.close(),

    async generate(call, reply) {
      const { signal, headers, tap } = call;
      const rendered = renderRequest(call, upstream, reply.repaired);
      const body = shapeBody(rendered, upstream, call.adjustments);
      const limits = limitsOf(call, body, profile);
      const reader = new CompletionReader(call, {
        reply,
        errors,
        profile,
        limits,
        stop: body.stop,
      });
      models.prefetch(call.model, headers);
      await client.post("chat/completions", body, { signal, headers, tap, reply, reader });

      const ending = reader.end();
      const characters = lengthIfCut(rendered.messages, rendered.tools, ending.usage);
      const tokens = ending.usage?.input_tokens ?? 0;
      if (characters) observe({ type: "prompt_looks_cut", upstream: name, characters, tokens });
      return reader.mayHideCut ? checkWindow(ending, call, { models, reply }) : ending;
    },
  };
}
