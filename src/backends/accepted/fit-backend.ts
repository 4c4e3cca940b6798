import { ApiError } from "../../protocol/errors.ts";
import { type Accepted, AdjustableError } from "../../turn/adjustments.ts";
import {
  type Backend,
  type Ending,
  type ModelCall,
  RemediableError,
  type Reply,
} from "../../turn/backend.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import { WorkerFault } from "../failures/worker-fault.ts";
import { limitsOf } from "../hidden-cuts.ts";
import { isTokenProtocol, type Upstream } from "../upstream.ts";
import { fitOptions, fitToolChoice } from "./fit-options.ts";
import { fitSchemas } from "./fit-schemas.ts";
import { inlineTextFiles } from "./inline-files.ts";
import { nameRefusedTool, type Refused, readRefusal } from "./read-refusal.ts";

/**
 * Sends a backend only what its engine accepts. A call is fitted to the profile and to what earlier
 * refusals have taught. A refusal that says what would work becomes an `AdjustableError`, for the
 * run loop to try again.
 */
export function fitBackend(backend: Backend, upstream: Upstream): Backend {
  const { countTokens } = backend;

  return {
    ...backend,
    countTokens: countTokens && ((call) => countTokens(fitCall(call, upstream, () => {}).call)),

    async generate(original, reply) {
      const { call, accepted } = fitCall(original, upstream, reply.repaired);
      try {
        const ending = await generate(backend, { original, fitted: call }, reply);
        // A response echoes the tier that was asked for, unless it is told another.
        const lostTier = call.request.service_tier !== original.request.service_tier;
        return lostTier ? { ...ending, serviceTier: ending.serviceTier ?? "default" } : ending;
      } catch (error) {
        if (!isRefusal(error)) throw error;
        const configured = call.adjustments?.maxOutputTokens ? {} : upstream.body;
        const limits = limitsOf(call, configured, upstream.profile);
        throw explain({
          error,
          call,
          accepted,
          limits,
          isRendered: isTokenProtocol(upstream.protocol),
        });
      }
    },
  };
}

async function generate(
  backend: Backend,
  calls: { original: ModelCall; fitted: ModelCall },
  reply: Reply,
): Promise<Ending> {
  const { original, fitted } = calls;
  if (fitted.tools === original.tools && fitted.request.text === original.request.text) {
    return backend.generate(fitted, reply);
  }
  // The validator is loaded only by a server that needs it.
  const { generateChecked } = await import("./check-original.ts");
  return generateChecked(backend.generate, calls, reply);
}

function fitCall(given: ModelCall, { profile, protocol }: Upstream, repaired: CountRepair) {
  const { adjustments } = given;
  const accepted: Accepted = adjustments ? { ...profile, ...adjustments } : profile;

  let request = fitOptions(given.request, accepted, repaired);
  if (adjustments?.maxOutputTokens) {
    request = { ...request, max_output_tokens: adjustments.maxOutputTokens };
  }
  if (adjustments?.fields?.verbosity === "omit") {
    request = { ...request, text: { ...request.text, verbosity: undefined } };
  }
  const files = { repaired, sendsUnreadable: protocol === "responses" };
  const steps = profile.text_files === "inline" ? inlineTextFiles(given.steps, files) : given.steps;
  const withOptions = { ...given, request, steps, toolChoice: fitToolChoice(given, accepted) };

  const call = fitSchemas(withOptions, accepted.schemas);
  if (call !== withOptions) repaired("schema_loosened");
  return { call, accepted };
}

function isRefusal(error: unknown): error is ApiError {
  if (!(error instanceof ApiError)) return false;
  // The run loop already knows what to do about these two.
  if (error instanceof WorkerFault || error instanceof RemediableError) return false;
  return error.kind === "upstreamRefused" || error.kind === "contextOverflow";
}

function explain(refused: Refused): ApiError {
  const { error } = refused;
  const advice = readRefusal(refused);
  const naming = nameRefusedTool(refused);
  if (!advice && !naming) return error;

  const message = naming ? `${error.message} ${naming}` : error.message;
  const details = { code: error.body.code ?? undefined, param: error.body.param };
  return advice
    ? new AdjustableError(advice, error.kind, message, details)
    : new ApiError(error.kind, message, details);
}
