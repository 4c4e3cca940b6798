import { TimeSlicer } from "../../base/time-slicer.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { TextFormat } from "../../protocol/request.ts";
import { type Accepted, AdjustableError } from "../../turn/adjustments.ts";
import { type Backend, type ModelCall, type ReplyEnd, RetryableError } from "../../turn/backend.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import { withholdsFormat } from "../../turn/reply-rules.ts";
import { WorkerError } from "../failures/worker-error.ts";
import { limitsOf } from "../hidden-cuts.ts";
import type { Upstream } from "../upstream.ts";
import { fileFitterFor } from "./fit-file.ts";
import { fitOptions, fitToolChoice } from "./fit-options.ts";
import { fitPrefill, withoutEcho } from "./fit-prefill.ts";
import { fitSchemas } from "./fit-schemas.ts";
import { generateContinuation } from "./generate-continuation.ts";
import { nameRefusedTool, type RefusedCall, readRefusal } from "./read-refusal.ts";

/**
 * Wraps a backend so that it is sent only what its engine accepts. Each call is fitted to the
 * profile and to the adjustments from earlier refusals. A refusal that says what would work becomes
 * an `AdjustableError`, so that the run loop tries again.
 */
export function fitBackend(backend: Backend, upstream: Upstream): Backend {
  const { countTokens } = backend;

  return {
    ...backend,
    capabilities: { ...backend.capabilities, files: fileFitterFor(upstream) },
    countTokens: countTokens && ((call) => countTokens(fitCall(call, upstream, () => {}).call)),

    async generate(original, reply) {
      const slicer = new TimeSlicer();
      const { call, accepted, echo, mayBeIgnored } = fitCall(original, upstream, reply.repaired);
      if (slicer.isOverdue) await slicer.yield();
      const writer = echo ? withoutEcho(reply, echo) : reply;
      try {
        const reported = await (mayBeIgnored
          ? generateContinuation(backend, call, writer)
          : backend.generate(call, writer));
        const ending = noteWeakerFormat(reported, original, call);
        // A response echoes the requested service tier unless the ending names another.
        const lostTier = call.request.service_tier !== original.request.service_tier;
        return lostTier ? { ...ending, serviceTier: ending.serviceTier ?? "default" } : ending;
      } catch (error) {
        if (!isRefusal(error)) throw error;
        const configured = call.adjustments?.maxOutputTokens ? {} : upstream.body;
        const limits = limitsOf(call, configured, upstream.profile);
        throw toAdjustableError({
          error,
          call,
          accepted,
          limits,
          isRendered: upstream.definition.rendersPrompt ?? false,
        });
      }
    },
  };
}

/** Tells the pipeline if the engine got a weaker format than the client asked for. */
function noteWeakerFormat(ending: ReplyEnd, original: ModelCall, fitted: ModelCall): ReplyEnd {
  if (!needsCheck(original.request.text?.format, fitted.request.text?.format)) return ending;
  // A model that is only asked for a format may say something else before its answer.
  return { ...ending, unenforcedFormat: ending.unenforcedFormat ?? { lastMessageOnly: true } };
}

/**
 * Whether the pipeline must validate the answer, because the engine got a weaker format. A schema
 * that is not strict is left to the engine, as long as the engine enforces some form of it.
 */
function needsCheck(own: TextFormat | undefined, sent: TextFormat | undefined): boolean {
  if (own === sent) return false;
  return own?.type !== "json_schema" || sent?.type !== "json_schema" || own.strict === true;
}

function fitCall(original: ModelCall, upstream: Upstream, repaired: CountRepair) {
  const { profile, definition } = upstream;
  const { call: given, ...prefill } = fitPrefill(original, upstream, repaired);
  const { adjustments } = given;
  const accepted: Accepted = adjustments ? { ...profile, ...adjustments } : profile;

  const isWithheld = withholdsFormat(given, profile.format_with_tools);
  const enforced = isWithheld ? { ...accepted, text_formats: [] } : accepted;
  let request = fitOptions(given.request, enforced, repaired);
  const isLimited = request.max_output_tokens ?? upstream.body.max_tokens;
  const limit =
    adjustments?.maxOutputTokens ?? (isLimited ? undefined : definition.defaultOutputLimit);
  if (limit) request = { ...request, max_output_tokens: limit };
  if (adjustments?.fields?.verbosity === "omit") {
    request = { ...request, text: { ...request.text, verbosity: undefined } };
  }
  const withOptions = { ...given, request, toolChoice: fitToolChoice(given, accepted) };

  const call = fitSchemas(withOptions, accepted.schemas);
  if (call !== withOptions) repaired("schema_loosened");
  return { call, accepted, ...prefill };
}

function isRefusal(error: unknown): error is ApiError {
  if (!(error instanceof ApiError)) return false;
  // The run loop already knows what to do about these two.
  if (error instanceof WorkerError || error instanceof RetryableError) return false;
  return error.kind === "upstreamRefused" || error.kind === "contextOverflow";
}

function toAdjustableError(refused: RefusedCall): ApiError {
  const { error } = refused;
  const advice = readRefusal(refused);
  const toolHint = nameRefusedTool(refused);
  if (!advice && !toolHint) return error;

  const message = toolHint ? `${error.message} ${toolHint}` : error.message;
  const details = { code: error.body.code ?? undefined, param: error.body.param };
  return advice
    ? new AdjustableError(advice, error.kind, message, details)
    : new ApiError(error.kind, message, details);
}
