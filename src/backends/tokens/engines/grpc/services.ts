import { fileURLToPath } from "node:url";
import { loadSync, type MethodDefinition } from "@grpc/proto-loader";
import type { JsonObject } from "../../../../base/json.ts";
import { PACKAGE_ROOT } from "../../../../base/package-root.ts";
import { toStructuralTag } from "../../../../formats/constraints/structural-tag.ts";
import { unsupported } from "../../../../protocol/request.ts";
import type { Generation } from "../../engine.ts";
import type { GrpcMethod } from "./grpc-client.ts";

type MethodName = "Generate" | "Abort" | "HealthCheck" | "GetModelInfo" | "GetTokenizer";

/** One of the services that sgl-router defines. Their replies have the same fields. */
export interface GrpcService {
  method(name: MethodName): GrpcMethod;
  /** Builds the fields of a `GenerateRequest`, other than its id and its prompt. */
  generateRequest(generation: Generation, upstream: string): JsonObject;
  abortRequest(requestId: string): JsonObject;
  /** Older releases report a grammar that does not compile as a bare `abort`. */
  mayAbortOverGrammar?: true;
}

/** SGLang's scheduler, as `--smg-grpc-mode` serves it. */
const SGLANG: GrpcService = {
  method: loadMethods("sglang-scheduler.proto", "sglang.grpc.scheduler.SglangScheduler"),
  mayAbortOverGrammar: true,
  abortRequest: (request_id) => ({ request_id, reason: "The reply is no longer wanted" }),

  generateRequest({ maxTokens, stopIds, sampling, constraint }, upstream) {
    if (sampling.seed !== undefined) {
      throw unsupported("seed", `Upstream '${upstream}' speaks SGLang's gRPC, which carries none.`);
    }
    return {
      sampling_params: {
        ...sampling,
        max_new_tokens: maxTokens,
        stop_token_ids: stopIds,
        structural_tag: constraint && toStructuralTag(constraint),
        n: 1,
      },
      logprob_start_len: -1,
      stream: true,
    };
  },
};

/** vLLM's engine, as `vllm serve --grpc` serves it. */
const VLLM: GrpcService = {
  method: loadMethods("vllm-engine.proto", "vllm.grpc.engine.VllmEngine"),
  abortRequest: (id) => ({ request_ids: [id] }),

  generateRequest: ({ maxTokens, stopIds, sampling, constraint }) => ({
    sampling_params: {
      ...sampling,
      top_k: Math.max(sampling.top_k, 0),
      max_tokens: maxTokens,
      stop_token_ids: stopIds,
      structural_tag: constraint && toStructuralTag(constraint),
    },
    stream: true,
  }),
};

export const SERVICES = [SGLANG, VLLM];

function loadMethods(file: string, service: string): GrpcService["method"] {
  const path = fileURLToPath(new URL(`proto/${file}`, PACKAGE_ROOT));
  const definition = loadSync(path, { keepCase: true })[service];
  const methods = new Map<string, MethodDefinition<object, object>>(
    Object.entries(definition ?? {}),
  );

  return (name) => {
    const method = methods.get(name);
    if (!method) throw new Error(`${file} has no method ${name}`);
    return method;
  };
}
