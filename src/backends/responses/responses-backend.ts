import { ApiError } from "../../protocol/errors.ts";
import type { Limits } from "../../protocol/limits.ts";
import { AdjustableError } from "../../turn/adjustments.ts";
import type { Backend, ModelCall } from "../../turn/backend.ts";
import type { Observe } from "../../turn/observer.ts";
import { WorkerError } from "../failures/worker-error.ts";
import { checkWindow, limitsOf } from "../hidden-cuts.ts";
import { withSerializedHistory } from "../http/serialize-history.ts";
import { WorkerClient } from "../http/worker-client.ts";
import { allowsHostedTool } from "../profile.ts";
import type { ConnectWorker } from "../protocol-definition.ts";
import { shapeBody } from "../shape-body.ts";
import type { Upstream } from "../upstream.ts";
import { NoEncryptedReasoningError } from "./errors.ts";
import { holdFirstToken } from "./hold-first-token.ts";
import { renderRequest } from "./render-request.ts";
import { ResponseReader } from "./response-reader.ts";
import { ToolStreaming } from "./tool-streaming.ts";

/** What one worker finds out about its models or its streams holds for the whole upstream. */
export function responsesConnector(
  upstream: Upstream,
  limits: Limits,
  observe: Observe,
): ConnectWorker {
  const { name, profile } = upstream;
  const toolStreaming = new ToolStreaming((isStreaming) =>
    observe({ type: "tool_streaming_changed", upstream: name, isStreaming }),
  );
  const modelsWithoutReasoning = new Set<string>();

  const backendOn = (client: WorkerClient): Backend => ({
    capabilities: {
      runsTool: (tool) => allowsHostedTool(tool, profile) && !tool.type.startsWith("anthropic:"),
      nativeTools: profile.native_tools,
      nativeItems: profile.hosted_tools !== false,
      toolChoice: profile.native_tool_choice,
      readsCallIds: false,
    },
    listModels: (headers) => client.models.names(headers),
    windowOf: (model, headers) => client.models.windowOf(model, headers),
    checkHealth: () => client.checkHealth(),
    close: () => client.close(),

    async countTokens(call) {
      const options = { stream: false, asksForEncryptedReasoning: false };
      const body = await renderRequest(call, options, profile, () => {});
      const { model, instructions, input, tools, tool_choice, text, reasoning } = body;
      const payload = { model, instructions, input, tools, tool_choice, text, reasoning };
      const { input_tokens } = await client.postOptional("responses/input_tokens", payload, call);
      return typeof input_tokens === "number" ? input_tokens : undefined;
    },

    async generate(call, reply) {
      const { signal, headers, tap } = call;
      const hasTools = call.tools.length > 0;
      const mayStream = !hasTools || (profile.stream_tools && toolStreaming.isOn);
      const options = {
        stream: mayStream && !call.adjustments?.unstreamed,
        asksForEncryptedReasoning: !modelsWithoutReasoning.has(call.model),
      };
      const { errors, models } = client;
      const rendered = await renderRequest(call, options, profile, reply.repaired);
      const body = shapeBody(rendered, upstream, call.adjustments);
      const reader = new ResponseReader(limitsOf(call, body, profile), { reply, errors });
      const sink = profile.hold_first_token && hasGrammar(call) ? holdFirstToken(reader) : reader;
      models.prefetch(call.model, headers);

      try {
        const sent = call.storedHistory
          ? await withSerializedHistory(body, "input", call.storedHistory, reply.repaired)
          : body;
        await client.post("responses", sent, { signal, headers, tap, reply, reader: sink });
        return await checkWindow(reader.end(), call, { models, reply });
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        if (options.stream && reader.awaitsFirstItem && mayHideRefusal(error, call)) {
          const advice = { subject: "stream", adjustments: { unstreamed: true } } as const;
          throw new AdjustableError(advice, error.kind, error.message);
        }
        if (error.kind === "streamMismatch") {
          observe({ type: "stream_mismatched", upstream: name });
          if (hasTools) toolStreaming.noteMismatch();
        }
        if (error instanceof NoEncryptedReasoningError) modelsWithoutReasoning.add(call.model);
        throw error;
      }
    },
  });

  return (url) => {
    const http = new WorkerClient(upstream, url, limits);
    return { backend: backendOn(http), http };
  };
}

/**
 * Whether a stream's failure may really be the refusal of a schema. vLLM compiles a schema only
 * after it has begun a stream, and on failure drops the connection or gives no cause. An unstreamed
 * retry gets the cause, so that the worker is not blamed for a client's schema.
 */
function mayHideRefusal(error: ApiError, call: ModelCall): boolean {
  if (!(error instanceof WorkerError)) return false;
  return (error.failureKind === "dropped" || error.failureKind === "failed") && hasGrammar(call);
}

/** Whether an engine has to compile a schema for this call. */
function hasGrammar({ request, tools, policy }: ModelCall): boolean {
  return (
    request.text?.format?.type === "json_schema" ||
    policy.mode === "required" ||
    tools.some((tool) => tool.type === "function" && tool.strict)
  );
}
