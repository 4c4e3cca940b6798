import type { JsonObject } from "../../base/json.ts";
import type { Limits } from "../../protocol/limits.ts";
import type { ModelCall } from "../../turn/backend.ts";
import { BASIC_CAPABILITIES, type Backend } from "../../turn/backend.ts";
import type { Observe } from "../../turn/observer.ts";
import { checkWindow, limitsOf } from "../hidden-cuts.ts";
import { withSerializedHistory } from "../http/serialize-history.ts";
import { WorkerClient } from "../http/worker-client.ts";
import type { ConnectWorker } from "../protocol-definition.ts";
import { shapeBody } from "../shape-body.ts";
import type { Upstream } from "../upstream.ts";
import { CompletionReader } from "./completion-reader.ts";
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
    capabilities: {
      ...BASIC_CAPABILITIES,
      readsCallIds: profile.call_ids !== "native",
      clientApi: "chat",
    },
    listModels: (headers) => models.names(headers),
    windowOf: (model, headers) => models.windowOf(model, headers),
    countTokens: (call) => countChatTokens(call, client),
    checkHealth: () => client.checkHealth(),
    close: () => client.close(),

    async generate(call, reply) {
      const { signal, headers, tap } = call;
      const rendered = await renderRequest(call, upstream, reply.repaired);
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
      const sent = call.storedHistory
        ? await withSerializedHistory(body, "messages", call.storedHistory, reply.repaired)
        : body;
      await client.post("chat/completions", sent, { signal, headers, tap, reply, reader });

      const ending = reader.end();
      const characters = lengthIfCut(rendered.messages, rendered.tools, ending.usage);
      const tokens = ending.usage?.input_tokens ?? 0;
      if (characters) observe({ type: "prompt_looks_cut", upstream: name, characters, tokens });
      return reader.mayHideCut ? checkWindow(ending, call, { models, reply }) : ending;
    },
  };
}

/**
 * Counts a prompt's tokens by vLLM's or llama.cpp's own routes, since Chat Completions has none for
 * that.
 */
async function countChatTokens(call: ModelCall, client: WorkerClient) {
  const body = await renderRequest(call, client.upstream, () => {});
  const post = (path: string, payload: JsonObject) =>
    client.postOptional(`../${path}`, payload, call);
  const chat = shapeBody(
    { ...body, stream: undefined, stream_options: undefined },
    client.upstream,
  );

  const { count } = await post("tokenize", chat);
  if (typeof count === "number") return count;

  // llama.cpp's template renders an image as a short marker, so the count would be too low.
  if (body.messages.some(({ role, content }) => role === "user" && Array.isArray(content)))
    return undefined;
  const { prompt } = await post("apply-template", chat);
  if (typeof prompt !== "string") return undefined;

  const { tokens } = await post("tokenize", {
    model: call.model,
    content: prompt,
    add_special: true,
  });
  return Array.isArray(tokens) ? tokens.length : undefined;
}
