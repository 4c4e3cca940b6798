import { Output } from "../../formats/output.ts";
import { parseSampling, resolveSampling } from "../../formats/sampling.ts";
import { TokenReader } from "../../formats/token-reader.ts";
import { isMedia } from "../../protocol/content.ts";
import { partsOf } from "../../protocol/items.ts";
import { wantsLogprobs } from "../../protocol/request.ts";
import { checkStops } from "../../protocol/turn-options.ts";
import { toUsage } from "../../protocol/usage.ts";
import {
  BASIC_CAPABILITIES,
  type Backend,
  type ModelCall,
  type ReplyEnd,
  type ReplyWriter,
  RetryableError,
} from "../../turn/backend.ts";
import { withoutOldMedia } from "../../turn/history/old-media.ts";
import type { Step } from "../../turn/history/steps.ts";
import { outputsOf } from "../../turn/history/steps.ts";
import { InvalidReplyError, invalidReply } from "../../turn/invalid-reply.ts";
import type { UpstreamErrors } from "../failures/upstream-errors.ts";
import { missingFeatureErrors, refuseResponsesOnly } from "../responses-only.ts";
import type { Upstream } from "../upstream.ts";
import type { Engine, Generation, GenerationEnd } from "./engine.ts";
import type { ModelCatalog } from "./model-catalog.ts";

/** A prompt is counted up to this many tokens, or twice the window. A longer one is estimated. */
const COUNTED_TOKENS = 1_000_000;

interface TokenBackendDependencies {
  upstream: Upstream;
  engine: Engine;
  catalog: ModelCatalog;
  errors: UpstreamErrors;
}

/**
 * The backend for an engine that takes and returns token ids. Any prompt format works with any
 * transport.
 */
export function tokenBackend(dependencies: TokenBackendDependencies): Backend {
  const { engine, catalog } = dependencies;

  return {
    capabilities: BASIC_CAPABILITIES,
    listModels: () => catalog.listNames(),
    windowOf: (model) => catalog.windowOf(model),
    generate: (call, reply) => generate(call, reply, dependencies),
    countTokens: (call) => countTokens(call, dependencies),
    checkHealth: () => engine.checkHealth(),
    close: () => engine.close(),
  };
}

async function countTokens(
  call: ModelCall,
  { upstream, engine, catalog }: TokenBackendDependencies,
) {
  // A real turn would replace old images with notices, so the count does the same.
  const shown = { ...call, steps: withoutOldMedia(call.steps) ?? call.steps };
  refuseUntokenizable(shown, upstream.name);

  const { model, format } = await catalog.find(call.model);
  const maxTokens = Math.max(COUNTED_TOKENS, 2 * (model.window ?? 0));
  const { ids } = await format.render(shown, { maxTokens, notation: engine.notation }, () => {});
  return ids.count > maxTokens ? undefined : ids.count;
}

async function generate(
  call: ModelCall,
  reply: ReplyWriter,
  dependencies: TokenBackendDependencies,
): Promise<ReplyEnd> {
  const { upstream, engine, catalog, errors } = dependencies;
  const { request } = call;
  refuseUntokenizable(call, upstream.name);
  const output = new Output(reply, stopStringsOf(call), errors);

  const { model, format } = await catalog.find(call.model);
  const { window = Number.POSITIVE_INFINITY, engineWindow = Number.POSITIVE_INFINITY } = model;
  const renderOptions = { maxTokens: window, notation: engine.notation };
  const prompt = await format.render(call, renderOptions, reply.repaired);
  const room = window - prompt.ids.count;
  if (room < 1) {
    throw errors.overflow(`the prompt leaves no room in its ${window} tokens. Shorten the input.`);
  }

  // The limit is left out once the engine has said that it has less room than that.
  const isLimitOmitted = call.adjustments?.fields?.max_output_tokens === "omit";
  const maxTokens = isLimitOmitted ? room : Math.min(request.max_output_tokens ?? room, room);
  const stopIds = [...new Set([...prompt.stopIds, ...(model.stopIds ?? [])])];
  const generation = {
    model: call.model,
    prompt: prompt.ids,
    maxTokens: Number.isFinite(maxTokens) ? maxTokens : undefined,
    isRestOfWindow: isLimitOmitted || prompt.ids.count + maxTokens >= engineWindow,
    stopIds,
    constraint: prompt.constraint,
    sampling: resolveSampling(
      request,
      parseSampling(upstream.body),
      model.sampling,
      format.sampling,
    ),
  };

  const { vocabulary } = format;
  const parser = prompt.openParser(
    output,
    prompt.constraint !== undefined && engine.constrainsText,
  );
  const continuesText = Boolean(request.prefill);
  const reader = new TokenReader({ vocabulary, stopIds, parser, output, errors, continuesText });
  const usageOf = ({ outputTokens, cachedTokens }: Partial<GenerationEnd> = {}) =>
    toUsage({
      input: prompt.ids.count,
      output: outputTokens || reader.tokenCount,
      cached: cachedTokens,
      reasoning: reader.reasoningCount,
    });

  try {
    const finish = await readAll(engine, generation, reader, { call, reply, output });
    const wasCut = finish.wasCut && !reader.isDone;
    reader.end(wasCut);
    const { answer, failureReason, signalledCall, hasCalls } = output;
    if (failureReason && !wasCut && !hasCalls && (signalledCall || answer.trim() === ""))
      throw invalidReply(failureReason);

    return {
      ...(wasCut ? (finish.cause ?? { reason: "max_output_tokens" }) : { reason: "stop" }),
      // An engine may ignore a constraint, and a grammar cannot express every keyword.
      unenforcedFormat: {},
      usage: usageOf(finish),
    };
  } catch (error) {
    if (error instanceof InvalidReplyError) error.usage = usageOf();
    throw error;
  }
}

/** Runs the generation, and stops an engine that goes on after the reply is whole. */
async function readAll(
  engine: Engine,
  generation: Generation,
  reader: TokenReader,
  { call, reply, output }: { call: ModelCall; reply: ReplyWriter; output: Output },
): Promise<GenerationEnd> {
  const controller = new AbortController();
  const passAbort = () => controller.abort(call.signal.reason);

  function receive(read: () => void): void {
    // Engines refuse inside a stream too, so only a token shows that the request was taken.
    reply.accepted();
    read();
    if (reader.hasOverrun || output.isStopped) controller.abort();
  }

  call.signal.throwIfAborted();
  call.signal.addEventListener("abort", passAbort);
  try {
    return await engine.generate(generation, {
      signal: controller.signal,
      headers: call.headers,
      tap: call.tap,
      backlog: reply.backlog,
      tokens: (ids) => receive(() => reader.tokens(ids)),
      text: (text, count, lastId) => receive(() => reader.decodedText(text, count, lastId)),
    });
  } catch (error) {
    // Once the model has finished, a broken stream costs only the engine's own counts.
    if (!reader.isDone) throw error;
    return { wasCut: false };
  } finally {
    call.signal.removeEventListener("abort", passAbort);
    if (reader.hasOverrun) reply.repaired("output_overran");
  }
}

const MAX_STOP_STRINGS = 16;

/** Throws if the call needs something that a token-level protocol cannot carry. */
function refuseUntokenizable(call: ModelCall, upstream: string): void {
  const missingFeature = missingFeatureErrors(upstream, "a token-level protocol");
  refuseResponsesOnly(call, missingFeature);
  if (wantsLogprobs(call.request))
    throw missingFeature("top_logprobs", "log probabilities in Callsign");

  if (call.steps.some(hasMedia)) {
    const { kind, message, body } = missingFeature("input", "images or files");
    throw new RetryableError("drop_old_media", kind, message, { param: body.param });
  }
}

function hasMedia(step: Step): boolean {
  if (step.type === "model") return outputsOf(step).some((output) => partsOf(output).some(isMedia));
  return step.item.type === "message" && step.item.content.some(isMedia);
}

function stopStringsOf({ request }: ModelCall): string[] {
  const stops = [request.stop ?? []].flat().filter(Boolean);
  checkStops(stops, MAX_STOP_STRINGS);
  return stops;
}
