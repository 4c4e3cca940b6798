import { dirname } from "node:path";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { startCallsign } from "../test/support/callsign.ts";
import { assistant, user } from "../test/support/items.ts";
import { createMessage, WEATHER_TOOL } from "../test/support/messages.ts";
import { type LlamaServer, serveModelFile } from "./support/llama-server.ts";
import { startOllama } from "./support/ollama.ts";
import { describeWith } from "./support/programs.ts";

/** The trained model is relied on only to count on from here. */
const messages = [user("Count to ten."), assistant("One, two, three,")];

describeWith(["llama-server", "trained-model"], "a trained model in llama-server", (paths) => {
  const modelFile = paths["trained-model"];
  let llama: LlamaServer;
  beforeAll(async () => {
    const options = { modelFile, model: "smollm2", contextSize: 1024 };
    llama = await serveModelFile(paths["llama-server"], options);
  });
  afterAll(() => llama?.stop());

  it.each([
    ["the default profile", {}, undefined],
    ["its own profile", { profile: "llama.cpp" }, undefined],
    ["an unstreamed request", { profile: "llama.cpp", stream_tools: false }, [WEATHER_TOOL]],
    ["tokens", { protocol: "llamacpp-completion", tokenizer: dirname(modelFile) }, undefined],
  ])("continues a prefill up to a stop sequence, with %s", async (_, settings, tools) => {
    const callsign = await startCallsign({ upstreams: [{ urls: [llama.url], ...settings }] });
    const options = { temperature: 0, max_tokens: 20, stop_sequences: [" five"] };
    const body = { model: llama.model, messages, tools, ...options };

    expect(await createMessage(callsign, body)).toMatchObject({
      content: [{ text: " four," }],
      stop_sequence: " five",
    });
    expect(await callsign.repairs()).toEqual({});
  });
});

describeWith(["ollama"], "Ollama, with a template that ends the last message", (paths) => {
  it("has its model asked to begin with a prefill", async () => {
    const ollama = await startOllama(paths.ollama);
    onTestFinished(ollama.stop);
    const callsign = await startCallsign({
      upstreams: [{ urls: [ollama.url], profile: "ollama" }],
    });
    const body = { model: ollama.model, messages: [user("Weather?"), assistant("It is")] };

    expect((await createMessage(callsign, body)).content).toMatchObject([{ text: " sunny 🌞!!" }]);
    expect(await callsign.repairs()).toMatchObject({ prefill_asked: 1 });
  });
});
