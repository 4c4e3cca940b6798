import * as z from "zod";
import { parseJson } from "../../../../base/json.ts";
import { samplingIn } from "../../../../formats/sampling.ts";
import type { Timeouts } from "../../../upstream.ts";
import type { ServedModel } from "../../engine.ts";
import type { GrpcClient, Method } from "./grpc-client.ts";
import { SERVICES, type Service } from "./services.ts";
import { type UnspokenService, wrongService } from "./wrong-service.ts";

/** The engines' own services. Each is served beside HTTP, where Callsign has a protocol for it. */
const UNSPOKEN_SERVICES: UnspokenService[] = [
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
      sampling: samplingIn(parseJson(info.default_sampling_params_json ?? "")),
    }),
  );

export interface FoundService {
  service: Service;
  models: ServedModel[];
}

/** Asks each known service for its model. Rejects if none that Callsign speaks answers. */
export async function findService(client: GrpcClient): Promise<FoundService> {
  for (const service of SERVICES) {
    const [info] = await ask(client, service.method("GetModelInfo"));
    if (info) return { service, models: [modelInfo.parse(info)] };
  }

  for (const unspoken of UNSPOKEN_SERVICES) {
    const [info] = await ask(client, opaqueMethod(`/${unspoken.name}/GetModelInfo`));
    if (info) throw wrongService(client.upstream, unspoken);
  }

  // An engine that tells nothing of its model may still generate.
  for (const service of SERVICES) {
    const [health] = await ask(client, service.method("HealthCheck"), "first_byte");
    if (health) return { service, models: [] };
  }
  throw wrongService(client.upstream);
}

/** The reply to an empty request. It has no message if the server lacks the method. */
async function ask(client: GrpcClient, method: Method, patience: keyof Timeouts = "connect") {
  const messages: unknown[] = [];
  const onMessage = (message: unknown) => messages.push(message);
  await client.call(method, {}, { onMessage, patience, mayLack: true });
  return messages;
}

/** A method whose request is empty, and whose reply is not read. */
function opaqueMethod(path: string): Method {
  return { path, requestSerialize: () => Buffer.alloc(0), responseDeserialize: () => ({}) };
}
