import type { FastifyReply } from "fastify";
import type { CreateRequest } from "../../protocol/request.ts";
import type { Conventions, FrontendDependencies, TurnEncoder } from "../frontend.ts";
import { EventStream } from "./event-stream.ts";
import type { RequestContext } from "./request-context.ts";
import { sendError } from "./send-error.ts";
import { sendJson } from "./send-json.ts";

const OMITTED_TOOLS_HEADER = "x-callsign-omitted-tools";

/** Runs a turn and answers it over HTTP, as SSE if the request says `stream` and else as JSON. */
export async function answerTurn(
  request: CreateRequest,
  { context, reply }: { context: RequestContext; reply: FastifyReply },
  encoder: TurnEncoder & Pick<Conventions, "encodeError">,
  { gateway, timings }: Pick<FrontendDependencies, "gateway" | "timings">,
): Promise<void> {
  const sink = request.stream ? new EventStream(reply, encoder, timings) : undefined;
  const toolsOmitted = (types: string | undefined) => setOmittedToolsHeader(reply, types);
  const result = await gateway.runTurn(request, context, { sink, toolsOmitted });
  const { error, hasSideEffects } = result;

  // SDKs retry after a 429 or a 5xx, so a turn whose hosted tools had side effects fails with a
  // 200.
  if (error && !hasSideEffects && !sink?.hasBegun) sendError(reply, error, encoder);
  else if (sink) sink.end(encoder.encodeEnd(result));
  else await sendJson(reply, encoder.encodeResult(result));
}

/** Sets or clears the header that lists the hosted tools that nothing served. */
export function setOmittedToolsHeader(reply: FastifyReply, types: string | undefined): void {
  if (reply.raw.headersSent) return;
  if (types) reply.header(OMITTED_TOOLS_HEADER, types.replace(/[^ -~]/g, "?"));
  else reply.removeHeader(OMITTED_TOOLS_HEADER);
}
