import { afterAll, beforeAll } from "vitest";
import { startLlamaServer } from "./support/llama-server.ts";
import { describeWith } from "./support/programs.ts";
import { CHATML_SCRIPT, describeToolLoops } from "./support/tool-loops.ts";

describeWith(["llama-server"], "the openai package, through Callsign, on llama-server", (paths) => {
  let llama;
  beforeAll(async () => {
    llama = await startLlamaServer(paths["llama-server"]);
  });
  afterAll(() => llama?.stop());

  for (const protocol of ["chat", "responses", "anthropic"]) {
    describeToolLoops(`by its ${protocol} protocol`, CHATML_SCRIPT, () => ({
      flags: ["--upstream", llama.url, "--protocol", protocol],
      model: llama.model,
    }));
  }
});
