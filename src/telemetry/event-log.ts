import type { Logger } from "pino";
import type { ApiError } from "../protocol/errors.ts";
import type {
  Observer,
  RelayedRequest,
  ServerEvent,
  TurnInfo,
  TurnStats,
} from "../turn/observer.ts";
import type { TurnResult } from "../turn/ports.ts";

type EventLogger = Pick<Logger, "info" | "warn" | "error">;

/** Writes a line to the log for each turn, and for each change in an upstream or a worker. */
export function eventLog(log: EventLogger): Observer {
  return {
    observe: (event) => logServerEvent(log, event),
    turnStarted: (turn) => ({
      observe(event) {
        if (event.type === "turn_ended") logTurn(log, turn, event.result, event.stats);
      },
    }),
  };
}

export function logError(log: EventLogger, error: ApiError, fields: object): void {
  const level = error.status >= 500 ? "error" : "warn";
  // Only an internal error needs a stack. Every other message names its cause.
  const err = error.kind === "internal" ? error.cause : undefined;
  log[level]({ ...fields, code: error.body.code ?? undefined, err }, error.message);
}

function logTurn(log: EventLogger, turn: TurnInfo, result: TurnResult, stats: TurnStats): void {
  const { response, error, storageError } = result;
  const fields = {
    request_id: turn.requestId,
    response_id: response.id,
    tenant: turn.tenant,
    model: response.model,
    input_tokens: response.usage?.input_tokens,
    output_tokens: response.usage?.output_tokens,
    upstream: stats.upstream,
    worker: stats.worker?.label,
    ms: Math.round(stats.totalMs),
    repairs: stats.repairs.length > 0 ? stats.repairs : undefined,
    omitted_tools: stats.omittedTools,
  };

  if (error) logError(log, error, fields);
  else log.info(fields, `Response ${response.status}`);
  if (!storageError) return;
  log.error(
    { request_id: turn.requestId, response_id: response.id, err: storageError },
    "Response not stored",
  );
}

function logRelayed(log: EventLogger, relayed: RelayedRequest): void {
  const { requestId, tenant, model, path, usage, upstream, worker, totalMs } = relayed;
  const fields = {
    request_id: requestId,
    method: "POST",
    path,
    status: 200,
    tenant,
    model,
    input_tokens: usage?.input_tokens,
    output_tokens: usage?.output_tokens,
    upstream,
    worker: worker?.label,
    ms: Math.round(totalMs),
  };
  log.info(fields, "Served");
}

function logServerEvent(log: EventLogger, event: ServerEvent): void {
  switch (event.type) {
    case "request_relayed":
      logRelayed(log, event);
      break;
    case "worker_changed": {
      const { upstream, label: worker, state, lastError } = event.worker;
      if (state === "up") log.info({ upstream, worker }, "The worker is up again.");
      else log.warn({ upstream, worker }, `The worker is ${state}. ${lastError}`);
      break;
    }
    case "upstream_unready":
      log.warn({ upstream: event.upstream }, event.reason);
      break;
    case "prompt_looks_cut":
      log.warn(
        { upstream: event.upstream, characters: event.characters, tokens: event.tokens },
        "This upstream counted too few tokens for the prompt, and has probably cut it to fit. " +
          "Give it a larger window: for Ollama, set OLLAMA_CONTEXT_LENGTH.",
      );
      break;
    case "tool_streaming_changed": {
      const fields = { upstream: event.upstream };
      if (event.isStreaming)
        log.info(fields, "Requests with tools are streamed from this upstream again.");
      else
        log.warn(
          fields,
          "This upstream keeps contradicting its own streams, so requests with tools go to it " +
            "unstreamed for an hour. Set 'stream_tools: false' on it to make that permanent.",
        );
    }
  }
}
