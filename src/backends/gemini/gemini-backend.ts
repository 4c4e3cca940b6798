import type { Limits } from "../../protocol/limits.ts";
import type { Backend, ModelCall, ReplyEnd, ReplyWriter } from "../../turn/backend.ts";
import { BASIC_CAPABILITIES } from "../../turn/backend.ts";
import { AcceptedNames } from "../accepted-names.ts";
import { authorizerFor } from "../cloud/authorizer.ts";
import { WorkerClient } from "../http/worker-client.ts";
import { isStreamed } from "../profile.ts";
import type { ConnectWorker } from "../protocol-definition.ts";
import { isVertex, type Upstream } from "../upstream.ts";
import { bareName, queryModels, routeOf } from "./models.ts";
import { withAdvice } from "./refusals.ts";
import { CandidateReader } from "./reply/candidate-reader.ts";
import { renderRequest } from "./request/render-request.ts";
import { isGoogleSearch } from "./request/tools.ts";

/** A request generates at least 32,768 tokens before it pauses, so this many fill any window. */
const MAX_REQUESTS_PER_REPLY = 64;

const MAX_STOP_SEQUENCES = 5;

const namesOf = ({ tools }: ModelCall) =>
  new AcceptedNames(tools, (name) => /^[a-z_][\w.:-]{0,127}$/i.test(name));

/** One worker's client, and which of Google's two services it speaks to. */
interface GeminiWorker {
  client: WorkerClient;
  isVertex: boolean;
}

export async function geminiConnector(upstream: Upstream, limits: Limits): Promise<ConnectWorker> {
  const authorize = await authorizerFor(upstream);

  return (url) => {
    const onVertex = isVertex(url);
    const client = new WorkerClient(upstream, url, limits, {
      authorize,
      // Vertex has no list of the models that a project can call.
      queryModels: onVertex ? async () => [] : queryModels,
    });
    return { backend: geminiBackend({ client, isVertex: onVertex }) };
  };
}

function geminiBackend(worker: GeminiWorker): Backend {
  const { client } = worker;
  const { upstream, models } = client;

  return {
    capabilities: {
      ...BASIC_CAPABILITIES,
      runsTool: (tool) => isGoogleSearch(tool, upstream.profile),
      readsCallIds: true,
      takesStops: ({ length }) => length <= MAX_STOP_SEQUENCES,
    },
    listModels: (headers) => models.names(headers),
    windowOf: (model, headers) => models.windowOf(bareName(model), headers),
    countTokens: (call) => countTokens(call, worker),
    checkHealth: () => client.checkHealth(),
    close: () => client.close(),

    generate: (call, reply) =>
      generate(call, reply, worker).catch((error) => {
        throw withAdvice(error, call, upstream.profile);
      }),
  };
}

/** Sends the request, and sends it again with Google's token for as long as the reply pauses. */
async function generate(
  call: ModelCall,
  reply: ReplyWriter,
  { client, isVertex }: GeminiWorker,
): Promise<ReplyEnd> {
  const { upstream, errors } = client;
  const { signal, headers, tap } = call;
  const names = namesOf(call);
  const body = await renderRequest(call, { upstream, isVertex, names, repaired: reply.repaired });
  const reader = new CandidateReader(call, { reply, errors, names });

  const stream = isStreamed(call, upstream.profile);
  const route = routeOf(call.model, stream ? "streamGenerateContent?alt=sse" : "generateContent");

  let continuationToken: string | undefined;
  for (let count = 1; ; count++) {
    await client.post(
      route,
      { ...body, continuationToken },
      { signal, headers, tap, reply, reader },
    );

    const next = reader.finish.continuationToken;
    if (!next || next === continuationToken || count === MAX_REQUESTS_PER_REPLY)
      return reader.end();
    continuationToken = next;
    reader.finish.resume();
  }
}

async function countTokens(call: ModelCall, { client, isVertex }: GeminiWorker) {
  const names = namesOf(call);
  const body = await renderRequest(call, {
    upstream: client.upstream,
    isVertex,
    names,
    repaired() {},
  });
  const { contents, systemInstruction, tools } = body;
  const prompt = { contents, systemInstruction, tools };

  // The Gemini API counts instructions and tools only inside a whole request.
  const payload = isVertex
    ? prompt
    : { generateContentRequest: { model: `models/${bareName(call.model)}`, ...prompt } };
  const { totalTokens } = await client.postOptional(
    routeOf(call.model, "countTokens"),
    payload,
    call,
  );
  return typeof totalTokens === "number" ? totalTokens : undefined;
}
