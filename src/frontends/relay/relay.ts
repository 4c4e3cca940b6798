import type { FastifyReply } from "fastify";
import * as z from "zod";
import type { UpstreamErrors } from "../../backends/failures/upstream-errors.ts";
import type { RelayOptions } from "../../backends/http/worker-client.ts";
import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { ApiError } from "../../protocol/errors.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import { modelName, unsupported } from "../../protocol/request.ts";
import type { MemoryAccount } from "../../turn/memory.ts";
import type { FrontendDependencies } from "../frontend.ts";
import { RawReply } from "../http/raw-reply.ts";
import type { RequestContext } from "../http/request-context.ts";
import { fitRelayedFiles } from "./relay-files.ts";
import { UsageChunkFilter } from "./usage-chunk-filter.ts";
import { UsageScanner } from "./usage-scanner.ts";

const CANNOT_RELAY =
  "serves only /v1/responses, /v1/messages and /v1/chat/completions, and relays nothing.";

/** Some engines do not say which field they have refused. */
const UNKNOWN_OPTION =
  /stream_options|include_usage|unknown|unrecognized|unexpected|extra|additional|invalid (argument|param|request body)/i;

const withModel = z.object({ model: modelName });

export type RelayedBody = JsonObject & z.output<typeof withModel>;
export type RelayDependencies = Pick<
  FrontendDependencies,
  "gateway" | "limits" | "timings" | "store"
>;

/** Checks that a body names a model. It does not copy the body, which may have very many fields. */
export function checkRelayed(body: unknown): asserts body is RelayedBody {
  parseOrRefuse(withModel, body);
}

/** Posts a request to a route under a worker's `/v1`, and passes a good reply on as it comes. */
export function relay(
  path: string,
  body: RelayedBody,
  { context, reply }: { context: RequestContext; reply: FastifyReply },
  { gateway, limits, timings, store }: RelayDependencies,
): Promise<void> {
  const client = new RawReply(reply, timings.stallMs);
  const bufferBytes = body.stream === true ? 0 : limits.upstream_frame_bytes;
  const withFiles = fitRelayedFiles(body, context, { store, limits });

  return gateway.relay({ model: body.model, path: `/v1/${path}` }, context, {
    prompt: { relayedBody: body },
    canRetry: () => !client.hasBegun,
    async attempt({ http, route, headers, abortIfWorkerDies, outputStarted }) {
      const { name, model } = route;
      if (!http) throw unsupported("model", `Upstream '${name}' ${CANNOT_RELAY}`);
      const signal = abortIfWorkerDies(context.controller.signal);
      const { errors, upstream } = http;

      const send = async (sent: JsonObject, added?: JsonObject) => {
        const scanner = new UsageScanner();
        const filter = added && new UsageChunkFilter();
        const options = {
          bufferBytes,
          memory: context.memory,
          pace: () => gateway.pace(context),
          outputStarted,
          errors,
          scanner,
          filter,
        };
        const forwarding = forwardTo(client, options);
        await http.relay(path, { ...sent, ...added, model }, { signal, headers, ...forwarding });
        return scanner.usage;
      };

      const takesOptions = (upstream.profile.fields.stream_options ?? "send") === "send";
      const added = takesOptions && path !== "embeddings" ? usageOption(body) : undefined;
      return withFiles({ route, profile: upstream.profile }, (sent) =>
        send(sent, added).catch((error: unknown) => {
          if (!added || client.hasBegun || !refusesUsageOption(error)) throw error;
          return send(sent);
        }),
      );
    },
  });
}

/** Most engines count a stream's tokens only when asked. This asks, unless the client has. */
function usageOption({ stream, stream_options: given }: RelayedBody): JsonObject | undefined {
  const options = given ?? {};
  if (stream !== true || !isJsonObject(options) || options.include_usage) return undefined;
  return { stream_options: { ...options, include_usage: true } };
}

function refusesUsageOption(error: unknown): boolean {
  if (!(error instanceof ApiError) || error.kind !== "upstreamRefused") return false;
  return UNKNOWN_OPTION.test(`${error.message} ${error.body.param}`);
}

interface ForwardOptions {
  /**
   * How many bytes are buffered before the reply begins, if there is memory for them. Until then,
   * failover is still possible.
   */
  bufferBytes: number;
  memory: MemoryAccount;
  pace(): Promise<void> | undefined;
  outputStarted(): void;
  errors: UpstreamErrors;
  scanner: UsageScanner;
  /** Present if the client did not ask for the usage that the engine was asked for. */
  filter: UsageChunkFilter | undefined;
}

function forwardTo(
  client: RawReply,
  { bufferBytes, memory, pace, outputStarted, errors, scanner, filter }: ForwardOptions,
): Pick<RelayOptions, "reply" | "sink"> {
  let contentType = "application/json";
  const buffered: Buffer[] = [];
  let length = 0;

  function flush(): void {
    if (!client.hasBegun) client.begin(contentType);
    for (const chunk of buffered.splice(0)) client.write(chunk);
  }

  return {
    reply: {
      backlog: () => client.backlog() ?? pace(),
      accepted(headers) {
        contentType = String(headers["content-type"] ?? contentType);
      },
    },
    sink: {
      isDone: false,
      isWhole: false,
      write(chunk) {
        outputStarted();
        scanner.read(chunk);
        buffered.push(filter ? filter.pass(chunk) : chunk);
        length += chunk.length;
        if (client.hasBegun || length > bufferBytes || !memory.tryReserve(chunk.length)) flush();
      },
      end() {
        if (length === 0) throw errors.cutShort("answered with an empty body.");
        if (filter) buffered.push(filter.rest());
        flush();
        client.end();
      },
    },
  };
}
