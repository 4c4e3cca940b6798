import { createHash } from "node:crypto";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Server, ServerCredentials, status } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { zipSync } from "fflate";
import { onTestFinished } from "vitest";
import { CACHED_TOKENS } from "./scripts.ts";

const PIECE_BYTES = 64 * 1024;

/** With `defaults`, a number that was not sent arrives as 0, as it does at the real engine. */
function load(file, service) {
  const path = fileURLToPath(new URL(`../../../proto/${file}`, import.meta.url));
  return loadSync(path, { keepCase: true, defaults: true })[service];
}

export const SCHEDULER = load("sglang-scheduler.proto", "sglang.grpc.scheduler.SglangScheduler");
export const VLLM_ENGINE = load("vllm-engine.proto", "vllm.grpc.engine.VllmEngine");

/** The servicers' table from an engine's HTTP status to a gRPC one. */
const GRPC_STATUSES = {
  400: status.INVALID_ARGUMENT,
  // What the servicers report for a grammar, and sgl-router answers as a 422.
  422: status.FAILED_PRECONDITION,
  429: status.RESOURCE_EXHAUSTED,
  503: status.UNAVAILABLE,
};

/** A real gRPC server that plays SGLang's scheduler, or vLLM if `model.service` is "vllm". */
export async function startGrpcEngine(model, generate) {
  const aborts = [];
  const server = new Server({ "grpc.max_receive_message_length": -1 });

  server.addService(model.service === "vllm" ? VLLM_ENGINE : SCHEDULER, {
    Generate: (call) => answer(call, model, generate),
    Abort({ request }, reply) {
      aborts.push(...(request.request_ids ?? [request.request_id]));
      reply(null, {});
    },
    async HealthCheck(_, reply) {
      await model.beforeHealth?.();
      reply(null, { healthy: model.isHealthy, message: "Loading" });
    },
    GetModelInfo: (_, reply) =>
      model.isDiscreet ? reply({ code: status.UNIMPLEMENTED }) : reply(null, infoOf(model)),
    GetTokenizer: (call) => sendTokenizer(call, model),
  });
  return { ...(await listen(server, model.port)), aborts };
}

/** A gRPC server with only the `GetModelInfo` of a service, whose reply is empty. */
export function startGrpcService(name) {
  const server = new Server();
  const asIs = (bytes) => bytes;
  const answerEmpty = (_, reply) => reply(null, Buffer.alloc(0));
  server.register(`/${name}/GetModelInfo`, answerEmpty, asIs, asIs, "unary");
  return listen(server);
}

async function listen(server, wantedPort = 0) {
  const bind = promisify(server.bindAsync.bind(server));
  const port = await bind(`127.0.0.1:${wantedPort}`, ServerCredentials.createInsecure());
  const stop = () => server.forceShutdown();
  onTestFinished(stop);
  return { url: `grpc://127.0.0.1:${port}`, port, stop };
}

function infoOf({ name, path = name, tokenizerPath = path, window, sampling, ...model }) {
  return {
    served_model_name: name,
    model_path: path,
    tokenizer_path: tokenizerPath,
    model_type: model.architecture,
    max_context_length: model.service === "vllm" ? window : window + 6,
    max_req_input_len: window,
    eos_token_ids: model.stopIds,
    default_sampling_params_json: sampling && JSON.stringify(sampling),
  };
}

function sendTokenizer(call, { name, files, checksum, isDiscreet }) {
  if (isDiscreet) return call.emit("error", { code: status.UNIMPLEMENTED });
  // So it is when the engine was started from a name on Hugging Face, and not from a folder.
  if (!files) {
    const details = `No tokenizer files found in ${name}`;
    return call.emit("error", { code: status.INTERNAL, details });
  }

  const entries = Object.entries(files).map(([file, text]) => [file, Buffer.from(text)]);
  const zip = zipSync(Object.fromEntries(entries), { level: 1 });
  const sha256 = checksum ?? createHash("sha256").update(zip).digest("hex");
  for (let at = 0; at < zip.length; at += PIECE_BYTES) {
    const isLast = at + PIECE_BYTES >= zip.length;
    call.write({ data: zip.subarray(at, at + PIECE_BYTES), ...(isLast && { sha256 }) });
  }
  call.end();
}

function answer(call, model, generate) {
  const body = call.request;
  const { request_id, sampling_params: options } = body;
  const generation = {
    body,
    options,
    headers: call.metadata.getMap(),
    prompt: body.tokenized.input_ids,
    maxTokens: options.max_new_tokens ?? options.max_tokens,
    constraint: options.structural_tag,
  };
  const cancelled = once(call, "cancelled").then(
    () => {
      generation.isAborted = !call.writableEnded;
    },
    () => {},
  );
  let last = [];

  return generate(generation, {
    async tokens({ fresh, count }) {
      last = fresh;
      if (call.write({ request_id, chunk: { token_ids: fresh, completion_tokens: count } })) return;
      await Promise.race([once(call, "drain"), cancelled]);
    },
    finish(finish_reason, ids) {
      // vLLM counts only the last chunk here.
      const { length } = model.service === "vllm" ? last : ids;
      const counts = { completion_tokens: length, cached_tokens: CACHED_TOKENS };
      call.write({ request_id, complete: { output_ids: last, finish_reason, ...counts } });
      call.end();
    },
    fail: (details) => call.emit("error", { code: status.INTERNAL, details }),
    hangUp: () => call.end(),
    refuse: (details, code) => call.emit("error", { code: GRPC_STATUSES[code], details }),
  });
}
