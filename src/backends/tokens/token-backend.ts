import { functionsOf } from "../../formats/constraints/constraint.ts";
import { Output } from "../../formats/output.ts";
import { resolveSampling, samplingIn } from "../../formats/sampling.ts";
import { TokenReader } from "../../formats/token-reader.ts";
import { toUsage } from "../../protocol/usage.ts";
import {
  BASIC_CAPABILITIES,
  type Backend,
  type ModelCall,
  type ReplyEnd,
  type ReplyWriter,
} from "../../turn/backend.ts";
import { withoutOldMedia } from "../../turn/history/old-media.ts";
import { invalidReply } from "../../turn/pipeline/stage.ts";
import type { UpstreamErrors } from "../failures/upstream-errors.ts";
import type { Upstream } from "../upstream.ts";
import type { Engine, Finish, Generation } from "./engine.ts";
import type { ModelCatalog } from "./model-catalog.ts";
import { refuseUntokenizable, stopStringsOf } from "./refusals.ts";

/** A prompt is counted up to this many tokens, or twice the window. A longer one is estimated. */
const COUNTED_TOKENS = 1_000_000;

interface Parts {
  upstream: Upstream;
  engine: Engine;
  catalog: ModelCatalog;
  errors: UpstreamErrors;
}

/** An engine that takes and gives token ids. Any format goes with any transport. */
export function tokenBackend(parts: Parts): Backend {
  const { engine, catalog } = parts;

  return {
    capabilities: BASIC_CAPABILITIES,
    listModels: () => catalog.listNames(),
    windowOf: (model) => catalog.windowOf(model),
    generate: (call, reply) => generate(call, reply, parts),
    countTokens: (call) => countTokens(call, parts),
    checkHealth: () => engine.checkHealth(),
    close: () => engine.close(),
  };
}

async function countTokens(call: ModelCall, { upstream, engine, catalog }: Parts) {
  // The turn itself would show a notice for an old image.
  const shown = { ...call, steps: withoutOldMedia(call.steps) ?? call.steps };
  refuseUntokenizable(shown, upstream.name);

  const { model, format } = await catalog.find(call.model);
  const maxTokens = Math.max(COUNTED_TOKENS, 2 * (model.window ?? 0));
  const { ids } = await format.render(shown, { maxTokens, notation: engine.notation }, () => {});
  return ids.count > maxTokens ? undefined : ids.count;
}

async function generate(call: ModelCall, reply: ReplyWriter, parts: Parts): Promise<ReplyEnd> {
  const { upstream, engine, catalog, errors } = parts;
  const { request } = call;
  refuseUntokenizable(call, upstream.name);
  const output = new Output(reply, stopStringsOf(call), errors);

  const { model, format } = await catalog.find(call.model);
  const { window = Number.POSITIVE_INFINITY, engineWindow = Number.POSITIVE_INFINITY } = model;
  const order = { maxTokens: window, notation: engine.notation };
  const prompt = await format.render(call, order, reply.repaired);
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
    sampling: resolveSampling(request, samplingIn(upstream.body), model.sampling, format.sampling),
  };

  const { vocabulary } = format;
  const parser = prompt.openParser(
    output,
    prompt.constraint !== undefined && engine.constrainsText,
  );
  const reader = new TokenReader({ vocabulary, stopIds, parser, output, errors });
  const finish = await readAll(engine, generation, reader, { call, reply, output });

  const wasCut = finish.wasCut && !reader.isDone;
  reader.end(wasCut);
  const { answer, fault, owesCall, hasCalls } = output;
  if (fault && !wasCut && !hasCalls && (owesCall || answer.trim() === ""))
    throw invalidReply(fault);

  return {
    ...(wasCut ? (finish.cause ?? { reason: "max_output_tokens" }) : { reason: "stop" }),
    // An engine may ignore a constraint, and a grammar cannot express every keyword.
    unenforced: {
      format: request.text?.format,
      tools: call.policy.mode === "required" ? functionsOf(call) : [],
    },
    usage: toUsage({
      input: prompt.ids.count,
      output: finish.outputTokens || reader.tokenCount,
      cached: finish.cachedTokens,
      reasoning: reader.reasoningCount,
    }),
  };
}

/** Runs the generation, and stops an engine that goes on after the reply is whole. */
async function readAll(
  engine: Engine,
  generation: Generation,
  reader: TokenReader,
  { call, reply, output }: { call: ModelCall; reply: ReplyWriter; output: Output },
): Promise<Finish> {
  const stopper = new AbortController();
  const passAbort = () => stopper.abort(call.signal.reason);

  function hear(read: () => void): void {
    // Engines refuse inside a stream too, so only a token shows that the request was taken.
    reply.accepted();
    read();
    if (reader.hasOverrun || output.isStopped) stopper.abort();
  }

  call.signal.throwIfAborted();
  call.signal.addEventListener("abort", passAbort);
  try {
    return await engine.generate(generation, {
      signal: stopper.signal,
      headers: call.headers,
      tap: call.tap,
      backlog: reply.backlog,
      tokens: (ids) => hear(() => reader.tokens(ids)),
      spelt: (text, count, lastId) => hear(() => reader.spelt(text, count, lastId)),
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
