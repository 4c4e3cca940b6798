/**
 * Measures how many of a model's function calls can run, straight from its engine and through
 * Callsign. docs/measuring-calls.md has the method and the figures.
 */
import { basename, dirname, join, resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { explainMissing, findProgram, type ProgramName } from "../e2e/support/find-program.ts";
import { serveModelFile } from "../e2e/support/llama-server.ts";
import { upstreamUrl } from "../src/config/upstream-url.ts";
import { CREDIT, fetchWheel, readPrompts } from "./calls/bfcl.ts";
import { isUnfaithful, printReport, type Setup } from "./calls/report.ts";
import { runPrompts } from "./calls/run-prompts.ts";
import { MACHINE, progress } from "./support/figures.ts";
import { newFolder } from "./support/process.ts";

/** With `--skip-chat-parsing` the template still shows the tools, but all output is content. */
const LLAMA_SETUPS = { "Parser on": [], "No parser": ["--skip-chat-parsing"] };
const LLAMA_CONTEXT = 8192;

const program = new Command("npm run bench:calls --")
  .argument("[flags...]", "after a further --, flags for callsign serve")
  .option(
    "--url <url>",
    "the engine, with its key in ENGINE_KEY (default: start llama-server)",
    toRoot,
  )
  .option("--model <name>", "the model to ask at --url")
  .option("--gguf <file>", "the model for llama-server (default: SmolLM2-135M-Instruct)")
  .option("--prompts <count>", "how many prompts that need a call", toCount, 200)
  .option("--max-tokens <count>", "the output tokens that a prompt's attempts share", toCount, 512)
  .option("--protocol <name>", "what Callsign speaks to the engine", "chat")
  .option("--profile <name>", "the engine's profile (default: by the URL's host)")
  .option("--save <folder>", "keep the replies here, and reuse those that are here")
  .option("--bfcl <file>", "BFCL's wheel (default: fetch it with pip)")
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse();

try {
  const setups = await measure({ ...program.opts(), routerFlags: program.args });
  console.log(`\n${CREDIT}\n${MACHINE}`);
  printReport(setups);
  process.exitCode = setups.some(({ trials }) => trials.some(isUnfaithful)) ? 1 : 0;
} catch (error) {
  program.error(`error: ${error.message}`);
}

async function measure({ url, gguf, prompts: count, bfcl, save, ...options }): Promise<Setup[]> {
  if (Boolean(url) !== Boolean(options.model)) throw new Error("--url and --model go together.");
  if (url && gguf) throw new Error("Give either --url or --gguf.");

  const prompts = readPrompts(bfcl ?? fetchWheel(), count);
  const saved = save ?? newFolder();

  async function run(name: string, engine: object): Promise<Setup> {
    progress(name);
    const folder = join(saved, name.toLowerCase().replaceAll(" ", "-"));
    return { name, trials: await runPrompts(prompts, { ...options, ...engine, folder }) };
  }
  if (url) return [await run("Engine", { root: url, apiKey: process.env.ENGINE_KEY })];

  const modelFile = gguf ? resolve(gguf) : need("trained-model");
  // The name is part of each request, so that two models never share a saved reply.
  const model = `${basename(dirname(modelFile))}/${basename(modelFile)}`;
  const setups = [];

  for (const [name, flags] of Object.entries(LLAMA_SETUPS)) {
    const settings = { modelFile, model, contextSize: LLAMA_CONTEXT, flags };
    const llama = await serveModelFile(need("llama-server"), settings);
    const engine = { root: toRoot(llama.url), model, profile: options.profile ?? "llama.cpp" };
    setups.push(await run(name, engine).finally(() => llama.stop()));
  }
  return setups;
}

function need(name: ProgramName): string {
  const path = findProgram(name);
  if (!path) throw new Error(explainMissing(name));
  return path;
}

function toRoot(text: string): URL {
  const { data } = upstreamUrl.safeParse(text);
  if (data?.protocol.startsWith("http")) return data;
  throw new InvalidArgumentError("Expected a URL such as http://127.0.0.1:8000/v1.");
}

function toCount(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Expected a whole number above 0.");
}
