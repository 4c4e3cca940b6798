import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runProgram } from "./run-program.ts";
import { chatmlWeatherModel } from "./scripted-model/chatml-weather.ts";
import { encodeModel } from "./scripted-model/model-file.ts";
import { findFreePort, startServerProcess } from "./server-process.ts";

/** Ollama does not read a model's Jinja template, so here is the same in its own language. */
const MODELFILE = `FROM ./model.gguf
PARAMETER num_thread 1
PARAMETER repeat_penalty 1
TEMPLATE """{{ if .Tools }}<|im_start|>system
{{ range .Tools }}{{ .Function }}
{{ end }}To use one, write <tool_call>{"name": NAME, "arguments": OBJECT}</tool_call><|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ if .Thinking }}<think>{{ .Thinking }}</think>
{{ end }}{{ if eq .Role "tool" }}<tool_response>{{ .Content }}</tool_response>
{{- else }}{{ .Content }}{{ end }}{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
`;

/** Ollama takes a model to be one that cannot think if its template never shows reasoning. */
const MODELFILE_WITHOUT_THINKING = MODELFILE.replace(/\{\{ if \.Thinking .*?\{\{ end \}\}/s, "");

/** Starts the Ollama at `path` on loopback, in a home of its own, serving the scripted model. */
export async function startOllama(path: string, { contextSize = 2048, canThink = true } = {}) {
  const home = await mkdtemp(join(tmpdir(), "callsign-ollama-"));
  const host = `127.0.0.1:${await findFreePort()}`;
  const env = {
    HOME: home,
    OLLAMA_MODELS: join(home, "models"),
    OLLAMA_HOST: host,
    OLLAMA_NO_CLOUD: "1",
    OLLAMA_CONTEXT_LENGTH: String(contextSize),
  };
  const url = `http://${host}`;
  const server = await startServerProcess({ command: path, args: ["serve"], env, readyUrl: url });

  async function stop() {
    await server.stop();
    await rm(home, { recursive: true, force: true });
  }

  const model = chatmlWeatherModel.name;
  await writeFile(join(home, "model.gguf"), encodeModel(chatmlWeatherModel));
  await writeFile(join(home, "Modelfile"), canThink ? MODELFILE : MODELFILE_WITHOUT_THINKING);
  const created = await runProgram(path, ["create", model], { cwd: home, env });
  if (created.code !== 0) {
    await stop();
    throw new Error(`Ollama did not take the model:\n${created.stderr}`);
  }
  return { url, model, stop };
}
