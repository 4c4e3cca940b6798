import { setMaxListeners } from "node:events";
import { Client, credentials, Metadata } from "@grpc/grpc-js";
import type { MethodDefinition } from "@grpc/proto-loader";
import type { JsonObject } from "../../../../base/json.ts";
import type { Limits } from "../../../../protocol/limits.ts";
import { UpstreamErrors } from "../../../failures/upstream-errors.ts";
import { headersOf, type Upstream } from "../../../upstream.ts";
import { GrpcCall, type GrpcCallOptions } from "./grpc-call.ts";

export type GrpcMethod = Pick<
  MethodDefinition<object, object>,
  "path" | "requestSerialize" | "responseDeserialize"
>;

/** The gRPC side of one worker: its channel and credentials. */
export class GrpcClient {
  readonly upstream: Upstream;
  readonly errors: UpstreamErrors;
  readonly #url: URL;
  readonly #channel: Client;
  readonly #closing = new AbortController();

  constructor(upstream: Upstream, url: URL, limits: Limits) {
    this.upstream = upstream;
    this.errors = new UpstreamErrors(upstream, limits);
    this.#url = url;
    this.#channel = openChannel(url, limits);
    setMaxListeners(0, this.#closing.signal);
  }

  /** Calls a unary or a streaming method. On the wire, a unary reply is a stream of one message. */
  async call(method: GrpcMethod, request: JsonObject, options: GrpcCallOptions): Promise<void> {
    const { signal = this.#closing.signal } = options;
    signal.throwIfAborted();

    const { errors, upstream } = this;
    const metadata = new Metadata();
    for (const [key, value] of Object.entries({ ...headersOf(upstream), ...options.headers })) {
      metadata.set(key, value);
    }

    const { path, requestSerialize, responseDeserialize: decode } = method;
    const encode = (message: object) =>
      Buffer.concat([requestSerialize(message), options.moreFields ?? Buffer.alloc(0)]);
    const stream = this.#channel.makeServerStreamRequest(path, encode, decode, request, metadata);
    const context = { signal, errors, url: this.#url, upstream };
    await new GrpcCall(stream, { ...options, ...context }).ended;
  }

  async close(): Promise<void> {
    this.#closing.abort(this.errors.failure("has been closed."));
    this.#channel.close();
  }
}

function openChannel({ protocol, host }: URL, limits: Limits): Client {
  const isSecure = protocol === "grpcs:" || protocol === "https:";
  return new Client(
    `dns:${host}`,
    isSecure ? credentials.createSsl() : credentials.createInsecure(),
    {
      "grpc.max_receive_message_length": limits.upstream_frame_bytes,
      // The default wait grows to two minutes, in which an engine that is back would get nothing.
      "grpc.initial_reconnect_backoff_ms": 100,
      "grpc.max_reconnect_backoff_ms": 1000,
      // Finds a dead connection during a call. SGLang drops a client that pings every 10 s or less.
      "grpc.keepalive_time_ms": 30_000,
      // These two keep gRPC from contacting a proxy or DNS records that the configuration does not
      // name.
      "grpc.enable_http_proxy": 0,
      "grpc.service_config_disable_resolution": 1,
    },
  );
}
