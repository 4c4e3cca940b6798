import { BASIC_ABILITIES, type Backend } from "../../turn/backend.ts";
import type { WorkerClient } from "../http/worker-client.ts";
import type { UpstreamWatcher } from "../upstream.ts";
import { CompletionReader } from "./completion-reader.ts";
import { countChatTokens } from "./count-tokens.ts";
import { lengthIfCut } from "./cut-prompt.ts";
import { renderRequest } from "./render-request.ts";

/** Any engine that speaks Chat Completions. */
export function chatBackend(client: WorkerClient, watcher: UpstreamWatcher): Backend {
  const { upstream, errors } = client;
  const { name, profile } = upstream;

  return {
    abilities: { ...BASIC_ABILITIES, readsCallIds: profile.call_ids !== "native" },
    listModels: (headers) => client.listModels(headers),
    countTokens: (call) => countChatTokens(call, client),
    checkHealth: () => client.checkHealth(),
    close: () => client.close(),

    async generate(call, reply) {
      const { signal, headers, tap } = call;
      const body = renderRequest(call, upstream, reply.repaired);
      const reader = new CompletionReader(call, { reply, errors, profile });
      await client.post("chat/completions", body, { signal, headers, tap, reply, reader });

      const ending = reader.end();
      const characters = lengthIfCut(body.messages, body.tools, ending.usage);
      if (characters) watcher.promptLooksCut(name, characters, ending.usage?.input_tokens ?? 0);
      return ending;
    },
  };
}
