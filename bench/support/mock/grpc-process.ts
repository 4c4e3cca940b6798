/**
 * SGLang's gRPC scheduler, with scripts in place of Qwen3. It takes its port, the model's name and the
 * model's folder as arguments. It serves one model, so a request names its script in the prompt.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { Tokenizer } from "@huggingface/tokenizers";
import { PROJECT } from "../../../test/support/project.ts";
import { countSteps } from "../agent.ts";
import { argumentsOf, chainScript, SCRIPTS, type Script, textOf } from "../scripts.ts";
import { pace } from "./pace.ts";

const [port, model, folder] = process.argv.slice(2);

const SERVICE = "sglang.grpc.scheduler.SglangScheduler";
const WINDOW = 1_000_000;

const readJson = (name: string) => JSON.parse(readFileSync(join(folder, name), "utf8"));
const tokenizer = new Tokenizer(readJson("tokenizer.json"), readJson("tokenizer_config.json"));
const encode = (text: string) => tokenizer.encode(text, { add_special_tokens: false }).ids;
const [END_OF_TURN] = encode("<|im_end|>");

const texts: string[] = [];

/** Decodes token by token, which is exact because the benchmark's prompts are ASCII. */
function decode(ids: number[]): string {
  let text = "";
  for (const id of ids) {
    texts[id] ??= tokenizer.decode([id], { clean_up_tokenization_spaces: false });
    text += texts[id];
  }
  return text;
}

const tokensByScript = new WeakMap<Script, number[]>();

function tokensOf(script: Script): number[] {
  if (!tokensByScript.has(script)) {
    const calls = argumentsOf(script).map(
      (text) => `<tool_call>\n{"name": "tool_0", "arguments": ${text}}\n</tool_call>`,
    );
    const parts = [textOf(script).trim(), ...calls].filter(Boolean);
    tokensByScript.set(script, encode(`<think>\n\n</think>\n\n${parts.join("\n")}`));
  }
  return tokensByScript.get(script);
}

function generate(call): void {
  const { request_id, tokenized, stream } = call.request;
  const prompt = decode(tokenized.input_ids);
  const [, name] = /Script ([\w-]+)\./.exec(prompt);
  const script = name === "chain" ? chainScript(countSteps(prompt)) : SCRIPTS[name];
  const tokens = tokensOf(script);
  const prompt_tokens = tokenized.input_ids.length;
  let sent = 0;

  function finish(output_ids: number[]): void {
    const ending = { finish_reason: "stop", matched_token_id: END_OF_TURN };
    const counts = { prompt_tokens, completion_tokens: tokens.length };
    call.write({ request_id, complete: { output_ids, ...ending, ...counts } });
    call.end();
  }

  function step(): boolean {
    if (call.cancelled) return false;
    const token_ids = [tokens[sent++]];
    call.write({ request_id, chunk: { token_ids, prompt_tokens, completion_tokens: sent } });
    if (sent < tokens.length) return true;
    finish(token_ids);
    return false;
  }

  if (!stream) finish(tokens);
  else if (script.gapMs) pace(script.gapMs, step);
  else while (step());
}

const server = new Server({ "grpc.max_receive_message_length": -1 });
const definition = loadSync(join(PROJECT, "proto/sglang-scheduler.proto"), { keepCase: true });
server.addService(definition[SERVICE], {
  Generate: generate,
  Abort: (_, reply) => reply(null, {}),
  HealthCheck: (_, reply) => reply(null, { healthy: true }),
  GetModelInfo: (_, reply) =>
    reply(null, {
      served_model_name: model,
      model_path: folder,
      tokenizer_path: folder,
      model_type: "qwen3",
      architectures: ["Qwen3ForCausalLM"],
      eos_token_ids: [END_OF_TURN],
      max_context_length: WINDOW,
      max_req_input_len: WINDOW,
    }),
});
server.bindAsync(`127.0.0.1:${port}`, ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
});
