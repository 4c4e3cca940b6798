import { startCallsign } from "../callsign.ts";
import { startGrpcEngine } from "./grpc-engine.ts";
import { harmonyTokenizer } from "./harmony.ts";
import { startHttpEngine } from "./http-engines.ts";
import { play } from "./scripts.ts";

const GPT_OSS = {
  name: "openai/gpt-oss-20b",
  window: 131_072,
  isHealthy: true,
  tokenizer: harmonyTokenizer,
};

/**
 * A mock engine of a token-level protocol, which plays a script (see scripts.ts) for each
 * generation. The last one stands for all later ones.
 *
 * `model` changes what it serves: `name`, `path`, `architecture`, `window`, `isHealthy`,
 * `isDiscreet` (it has no route that tells of its model) and `tokenizer` (`{ encode, bytesOf }`);
 * for SGLang, `tokenizerPath`; for its HTTP, `incremental` and `reserved`; for gRPC, `service`,
 * `files`, `stopIds`, `sampling` and `beforeHealth`.
 */
export async function startTokenEngine(protocol, given = [], changes = {}) {
  const model = { ...GPT_OSS, ...changes };
  const generations = [];
  let scripts = [...given];

  function generate(generation, wire) {
    generations.push(generation);
    if (wire.overflow) return wire.refuse(wire.overflow, 400);
    const script = scripts.length > 1 ? scripts.shift() : scripts[0];
    return play(script, generation, model.tokenizer, wire);
  }

  const server =
    protocol === "sglang-grpc"
      ? await startGrpcEngine(model, generate)
      : await startHttpEngine(protocol, model, generate);

  return {
    ...server,
    /** Each has `prompt`, `options`, `maxTokens`, `constraint`, `body`, `headers` and `isAborted`. */
    generations,
    get last() {
      return generations.at(-1);
    },
    /** The last prompt as text, with its markers spelt out. */
    get promptText() {
      return Buffer.concat(generations.at(-1).prompt.map(model.tokenizer.bytesOf)).toString();
    },
    answer(...next) {
      scripts = next;
    },
  };
}

/** The router in front of one such engine, which is its upstream "mock". */
export async function startWithTokens(scripts, options = {}) {
  const { protocol = "vllm-completions", model, upstream, routerOptions, ...settings } = options;
  const engine = await startTokenEngine(protocol, scripts, model);
  const upstreams = [{ name: "mock", urls: [engine.url], protocol, ...upstream }];
  return { engine, callsign: await startCallsign({ upstreams, ...settings }, { routerOptions }) };
}
