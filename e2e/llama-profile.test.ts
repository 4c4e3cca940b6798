import { afterAll, beforeAll, expect, it } from "vitest";
import { startCallsign } from "../test/support/callsign.ts";
import { call, callsOf, output, textOf, typesOf, user, WEATHER } from "../test/support/items.ts";
import { startLlamaServer } from "./support/llama-server.ts";
import { describeWith } from "./support/programs.ts";
import { ANSWER, REASONING } from "./support/scripted-model/chatml-weather.ts";

describeWith(["llama-server"], "the llama.cpp profile, on llama-server", (paths) => {
  let llama;
  beforeAll(async () => {
    llama = await startLlamaServer(paths["llama-server"]);
  });
  afterAll(() => llama?.stop());

  const connect = (settings = {}) =>
    startCallsign({ upstreams: [{ urls: [llama.url], profile: "llama.cpp", ...settings }] });

  it("counts a prompt's tokens as the engine then does", async () => {
    const callsign = await connect();
    const input = [user("Weather in Paris?"), call("a"), output("a")];
    const body = { model: "m", input, instructions: "Be brief.", tools: [WEATHER] };
    const { headers, body: counted } = await callsign.request(
      "POST",
      "/v1/responses/input_tokens",
      body,
    );

    expect(headers.get("x-callsign-token-count")).toBe("exact");
    expect(counted.input_tokens).toBe((await callsign.create(body)).usage.input_tokens);
  });

  it("passes engine options on under the names that it reads", async () => {
    const { response } = await (await connect()).stream({
      input: "Hi",
      top_k: 3,
      min_p: 0.25,
      seed: 7,
      repetition_penalty: 1.0625,
      stop: [" sunny"],
      chat_template_kwargs: { enable_thinking: false },
    });
    expect([typesOf(response.output), textOf(response)]).toEqual([["message"], "It is"]);

    const [{ params }] = await (await fetch(`${llama.url}/slots`)).json();
    expect(params).toMatchObject({ top_k: 3, min_p: 0.25, seed: 7, repeat_penalty: 1.0625 });
  });

  it("takes the reasoning out of the content when the engine leaves it there", async () => {
    const callsign = await connect({ body: { reasoning_format: "none" } });
    const { response } = await callsign.stream({ input: "Hi" });

    expect([textOf(response, "reasoning").trim(), textOf(response)]).toEqual([
      REASONING.trim(),
      ANSWER,
    ]);
    expect(await callsign.repairs()).toEqual({ reasoning_in_tags: 1 });
  });

  it("finds its whole earlier prompt in the engine's cache on the next turn", async () => {
    const callsign = await connect();
    const asked = await callsign.create({ input: "Weather?", tools: [WEATHER] });
    const input = [output(callsOf(asked)[0].call_id)];
    const { usage } = await callsign.create({
      previous_response_id: asked.id,
      input,
      tools: [WEATHER],
    });

    expect(usage.input_tokens_details.cached_tokens).toBeGreaterThanOrEqual(
      asked.usage.input_tokens,
    );
  });

  it.each([
    { type: "input_image", image_url: "data:image/png;base64,AAAA" },
    { type: "input_file", file_data: "data:application/pdf;base64,AAAA" },
  ])(
    "goes on after turns that the engine would refuse, with an $type among them",
    async (media) => {
      const input = [
        { role: "developer", content: "Be brief." },
        user("Hi"),
        ...[call("a", '{"city": "Par'), call("b"), output("a", "cut \ud83c"), output("b", [media])],
        { role: "developer", content: "Be briefer." },
      ];
      expect(textOf(await (await connect()).create({ input, instructions: "Help." }))).toBe(ANSWER);
    },
  );
});
