import * as z from "zod";
import { parseJson } from "../../../../base/json.ts";
import { parseSampling } from "../../../../formats/sampling.ts";
import type { UpstreamTimeouts } from "../../../upstream.ts";
import type { ServedModel } from "../../engine.ts";
import type { GrpcClient, GrpcMethod } from "./grpc-client.ts";
import { type UnsupportedService, wrongService } from "./grpc-errors.ts";
import { type GrpcService, SERVICES } from "./services.ts";

/**
 * The engines' native gRPC services, which Callsign does not speak. Each engine also serves HTTP,
 * so the error suggests the protocol for that.
 */
const UNSUPPORTED_SERVICES: UnsupportedService[] = [
  { name: "sglang.api.v1.SglangService", protocol: "sglang-generate" },
  { name: "sglang.runtime.v1.SglangService", protocol: "sglang-generate" },
  { name: "vllm.Control", protocol: "vllm-completions" },
];

// A field that holds its zero value is absent on the wire.
const [text, number] = [z.string().optional(), z.number().optional()];

const modelInfo = z
  .object({
    model_path: text,
    tokenizer_path: text,
    served_model_name: text,
    model_type: text,
    architectures: z.array(z.string()).optional(),
    max_context_length: number,
    max_req_input_len: number,
    eos_token_ids: z.array(z.number()).default([]),
    default_sampling_params_json: text,
  })
  .transform(
    (info): ServedModel => ({
      name: info.served_model_name || info.model_path || "default",
      path: info.model_path,
      tokenizerPath: info.tokenizer_path,
      architecture: [info.model_type, ...(info.architectures ?? [])].join(" ").trim() || undefined,
      // The engine's memory may hold fewer tokens than the model's window.
      window: info.max_req_input_len || info.max_context_length || undefined,
      stopIds: info.eos_token_ids.filter((id) => id >= 0),
      sampling: parseSampling(parseJson(info.default_sampling_params_json ?? "")),
    }),
  );

export interface FoundService {
  service: GrpcService;
  models: ServedModel[];
}

/** Asks each known service for its model. Rejects if none that Callsign speaks answers. */
export async function findService(client: GrpcClient): Promise<FoundService> {
  for (const service of SERVICES) {
    const [info] = await callEmpty(client, service.method("GetModelInfo"));
    if (info) return { service, models: [modelInfo.parse(info)] };
  }

  for (const unsupported of UNSUPPORTED_SERVICES) {
    const [info] = await callEmpty(client, opaqueMethod(`/${unsupported.name}/GetModelInfo`));
    if (info) throw wrongService(client.upstream, unsupported);
  }

  // An engine that tells nothing of its model may still generate.
  for (const service of SERVICES) {
    const [health] = await callEmpty(client, service.method("HealthCheck"), "first_byte");
    if (health) return { service, models: [] };
  }
  throw wrongService(client.upstream);
}

/**
 * Sends an empty request, and returns the reply's messages. There are none if the server lacks the
 * method.
 */
async function callEmpty(
  client: GrpcClient,
  method: GrpcMethod,
  timeout: keyof UpstreamTimeouts = "connect",
) {
  const messages: unknown[] = [];
  const onMessage = (message: unknown) => messages.push(message);
  await client.call(method, {}, { onMessage, timeout, isOptional: true });
  return messages;
}

/** A method whose request is empty, and whose reply is not read. */
function opaqueMethod(path: string): GrpcMethod {
  return { path, requestSerialize: () => Buffer.alloc(0), responseDeserialize: () => ({}) };
}
