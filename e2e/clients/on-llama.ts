import { afterAll, beforeAll } from "vitest";
import { serve } from "../support/built-command.ts";
import { startLlamaServer } from "../support/llama-server.ts";
import { describeWith } from "../support/programs.ts";

/** Keeps every client from reporting to its maker. */
export const NO_TELEMETRY = {
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  LANGSMITH_TRACING: "false",
  LANGSMITH_TRACING_V2: "false",
  LANGCHAIN_TRACING: "false",
  LANGCHAIN_TRACING_V2: "false",
};

/** The scripted model makes two calls for a question with an ampersand. */
export const QUESTION = "Weather in Paris & Tokyo?";

/** llama-server answers to any name. */
export const MODEL = "my-model";

/** A suite of a real client. `connect` starts the built command in front of a real llama-server. */
export function describeOnLlama(name: string, defineSuite: (connect) => void) {
  describeWith(["clients", "llama-server"], name, (paths) => {
    defineSuite(useLlama(paths["llama-server"]));
  });
}

/** The same for clients in Python. `python` is the path of the interpreter that has them. */
export function describePythonOnLlama(name: string, defineSuite: (connect, python) => void) {
  describeWith(["python-clients", "llama-server"], name, (paths) => {
    defineSuite(useLlama(paths["llama-server"]), paths["python-clients"]);
  });
}

/** Runs a llama-server for the length of the suite, and returns its `connect`. */
export function useLlama(path: string) {
  let llama;
  beforeAll(async () => {
    Object.assign(process.env, NO_TELEMETRY);
    llama = await startLlamaServer(path);
  });
  afterAll(() => llama?.stop());

  return (...flags) => serve("--upstream", llama.url, ...flags);
}

/** A tool's body that notes the cities it was asked about. */
export function weatherService() {
  const cities = [];
  const execute = async ({ city }) => {
    cities.push(city);
    return `Sunny in ${city}`;
  };
  return { cities, execute };
}
