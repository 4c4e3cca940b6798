import type { FastifyReply } from "fastify";
import type { CreateRequest } from "../../protocol/request.ts";
import type { ResponseObject } from "../../protocol/response.ts";
import { storedEvents } from "../../turn/builder/stored-events.ts";
import { answerTurn, setOmittedToolsHeader } from "../http/answer-turn.ts";
import { EventStream } from "../http/event-stream.ts";
import { DONE_FRAME } from "../http/openai.ts";
import type { RequestContext } from "../http/request-context.ts";
import { sendJson } from "../http/send-json.ts";
import { followRun } from "./background/follow-run.ts";
import { startRun } from "./background/start-run.ts";
import { responsesEncoder } from "./encoder.ts";
import { findFirstTry, runOnce } from "./repeated-requests.ts";
import type { ResponsesDependencies } from "./responses-frontend.ts";

const REPLAYED_HEADER = "x-callsign-replayed";

export type CreateDependencies = Pick<
  ResponsesDependencies,
  "gateway" | "store" | "limits" | "timings" | "dialect" | "background"
>;

/** Answers `POST /v1/responses`, with a new turn or with the one that the request repeats. */
export async function createResponse(
  request: CreateRequest,
  { context, reply }: { context: RequestContext; reply: FastifyReply },
  dependencies: CreateDependencies,
): Promise<void> {
  const { dialect } = dependencies;
  const store = dependencies.store.forTenant(context.tenant, context.memory);
  const { body, key } = (dependencies.gateway.storesResponses && request.fingerprint) || {};
  let queued: ResponseObject | undefined;

  /** Answers with a new turn, or only starts it if it is to run in the background. */
  function run(context: RequestContext): Promise<void> {
    if (!request.background) {
      return answerTurn(request, { context, reply }, responsesEncoder(dialect), dependencies);
    }
    const toolsOmitted = (types: string | undefined) => setOmittedToolsHeader(reply, types);
    return startRun(request, context, dependencies, toolsOmitted).then((response) => {
      queued = response;
    });
  }

  const repeated = await (key && body
    ? runOnce({ key, body }, store, context, run)
    : run(context).catch((refusal) => findFirstTry(refusal, reply.request, request, store)));
  const id = queued?.id ?? repeated;
  if (!id) return;

  if (repeated) reply.header(REPLAYED_HEADER, "true");
  if (request.background && request.stream) {
    return followRun({ id, queued }, context, reply, dependencies);
  }
  const response = queued ?? (await store.getResponse(id));
  if (request.stream) await streamStored(response, reply, dependencies);
  else await sendJson(reply, dialect.response(response));
}

async function streamStored(
  response: ResponseObject,
  reply: FastifyReply,
  { dialect, timings }: CreateDependencies,
): Promise<void> {
  const stream = new EventStream(reply, responsesEncoder(dialect), timings);
  for (const event of storedEvents(response)) {
    stream.send(event);
    await stream.flushed();
  }
  stream.end(DONE_FRAME);
}
