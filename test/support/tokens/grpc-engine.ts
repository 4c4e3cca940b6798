import { createHash } from "node:crypto";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Server, ServerCredentials, status } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { zipSync } from "fflate";
import { onTestFinished } from "vitest";
import { CACHED_TOKENS } from "./scripts.ts";

const PROTO = fileURLToPath(new URL("../../../proto/sglang-scheduler.proto", import.meta.url));
const PIECE_BYTES = 64 * 1024;

/** With `defaults`, a number that was not sent arrives as 0, as it does at the real engine. */
export const SCHEDULER = loadSync(PROTO, { keepCase: true, defaults: true })[
  "sglang.grpc.scheduler.SglangScheduler"
];

/** A real gRPC server that plays SGLang's scheduler. */
export async function startGrpcEngine(model, generate) {
  const aborts = [];
  const server = new Server({ "grpc.max_receive_message_length": -1 });

  server.addService(SCHEDULER, {
    Generate: (call) => answer(call, generate),
    Abort(call, reply) {
      aborts.push(call.request.request_id);
      reply(null, {});
    },
    HealthCheck: (_, reply) => reply(null, { healthy: model.isHealthy, message: "Loading" }),
    GetModelInfo: (_, reply) =>
      model.isDiscreet ? reply({ code: status.UNIMPLEMENTED }) : reply(null, infoOf(model)),
    GetTokenizer: (call) => sendTokenizer(call, model),
  });

  const bind = promisify(server.bindAsync.bind(server));
  const port = await bind(`127.0.0.1:${model.port ?? 0}`, ServerCredentials.createInsecure());
  const stop = () => server.forceShutdown();
  onTestFinished(stop);
  return { url: `grpc://127.0.0.1:${port}`, port, aborts, stop };
}

function infoOf({ name, path, architecture, window, stopIds, sampling }) {
  return {
    served_model_name: name,
    model_path: path ?? name,
    model_type: architecture,
    max_context_length: window + 6,
    max_req_input_len: window,
    eos_token_ids: stopIds,
    default_sampling_params_json: sampling && JSON.stringify(sampling),
  };
}

function sendTokenizer(call, { files, checksum }) {
  if (!files) return call.emit("error", { code: status.UNIMPLEMENTED });

  const entries = Object.entries(files).map(([name, text]) => [name, Buffer.from(text)]);
  const zip = zipSync(Object.fromEntries(entries), { level: 1 });
  const sha256 = checksum ?? createHash("sha256").update(zip).digest("hex");
  for (let at = 0; at < zip.length; at += PIECE_BYTES) {
    const isLast = at + PIECE_BYTES >= zip.length;
    call.write({ data: zip.subarray(at, at + PIECE_BYTES), ...(isLast && { sha256 }) });
  }
  call.end();
}

function answer(call, generate) {
  const body = call.request;
  const { request_id, sampling_params: options } = body;
  const generation = {
    body,
    options,
    headers: call.metadata.getMap(),
    prompt: body.tokenized.input_ids,
    maxTokens: options.max_new_tokens,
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
    finish(finish_reason, { length }) {
      const counts = { completion_tokens: length, cached_tokens: CACHED_TOKENS };
      call.write({ request_id, complete: { output_ids: last, finish_reason, ...counts } });
      call.end();
    },
    fail: (details) => call.emit("error", { code: status.INTERNAL, details }),
    hangUp: () => call.end(),
    refuse: (details) => call.emit("error", { code: status.INVALID_ARGUMENT, details }),
  });
}
