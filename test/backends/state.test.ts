import { describe, expect, it, vi } from "vitest";
import { BACKENDS, inOrder } from "../support/backends.ts";
import { callsOf, output, textOf, typesOf, WEATHER } from "../support/items.ts";
import { shopTool, startShop } from "../support/mcp-server.ts";

// A backend has no code for state, hosted tools or compaction. Each must work on it all the same.

describe.each(BACKENDS)("on $backend", ({ backend, start, says, calls, promptOf }) => {
  const model = backend === "Harmony" ? "gpt-oss-20b" : "test-model";
  const loop = () => [calls("get_weather", { city: "Oslo" }), says("Warm.")];
  const resultsFor = (response) => callsOf(response).map(({ call_id }) => output(call_id));

  it("a conversation keeps a tool loop", async () => {
    const { callsign, engine } = await start(loop());
    const { id: conversation } = await callsign.post("/v1/conversations", {});
    const turn = (input) => callsign.create({ model, conversation, input, tools: [WEATHER] });

    await turn(resultsFor(await turn("Weather?")));
    await turn("Thanks.");
    expect(promptOf(engine)).toMatch(inOrder("Weather?", "Oslo", "sunny", "Warm.", "Thanks."));
  });

  it("a background run is continued by its id", async () => {
    const { callsign, engine } = await start(loop());
    const { id } = await callsign.create({
      model,
      input: "Weather?",
      tools: [WEATHER],
      background: true,
    });
    const read = () => callsign.get(`/v1/responses/${id}`);
    await vi.waitFor(async () => expect((await read()).status).toBe("completed"), 10_000);

    const input = resultsFor(await read());
    expect(textOf(await callsign.create({ model, previous_response_id: id, input }))).toBe("Warm.");
    expect(promptOf(engine)).toMatch(inOrder("Weather?", "Oslo", "sunny"));
  });

  it("an MCP tool is run, and its result is shown", async () => {
    const shop = await startShop();
    const answers = [calls("mcp__shop__price", { item: "tea" }), says("Three.")];
    const { callsign, engine } = await start(answers, { mcp: { allow: [shop.url] } });
    const response = await callsign.create({ model, input: "Go", tools: [shopTool(shop)] });

    expect([typesOf(response.output), textOf(response)]).toEqual([
      expect.arrayContaining(["mcp_call"]),
      "Three.",
    ]);
    expect(promptOf(engine)).toContain("tea costs 3");
  });

  it("a stop of white space, among many, is accepted", async () => {
    const { callsign, engine } = await start([says("Warm.")]);
    const stop = ["\n\n", "a1", "a2", "a3", "a4", "a5"];
    expect(textOf(await callsign.create({ model, input: "Hi", stop }))).toBe("Warm.");
    expect(engine.refusals ?? []).toEqual([]);
  });

  it("a compacted tool loop goes on", async () => {
    const [call, answer] = loop();
    const { callsign, engine } = await start([call, says("They asked about Oslo."), answer]);
    const first = await callsign.create({ model, input: "Weather?", tools: [WEATHER] });
    const body = { model, previous_response_id: first.id, input: resultsFor(first) };
    const { output: input } = await callsign.post("/v1/responses/compact", body);

    expect(textOf(await callsign.create({ model, input, tools: [WEATHER] }))).toBe("Warm.");
    expect(promptOf(engine)).toContain("They asked about Oslo.");
    expect(engine.refusals ?? []).toEqual([]);
  });
});
