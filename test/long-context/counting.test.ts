import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { status } from "../support/engine.ts";
import { output, user, WEATHER } from "../support/items.ts";
import { final } from "../support/tokens/harmony.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";

async function count(callsign, body) {
  const { headers, ...reply } = await callsign.request("POST", "/v1/responses/input_tokens", {
    model: "m",
    ...body,
  });
  expect(reply.body.object, reply.text).toBe("response.input_tokens");
  return [reply.body.input_tokens, headers.get("x-callsign-token-count")];
}

describe("POST /v1/responses/input_tokens", () => {
  it("is exact at token level, with history and tools, and past the window", async () => {
    const { callsign, engine } = await startWithTokens([final("Hi")], { model: { window: 500 } });
    const { id } = await callsign.create({ input: "First" });
    const body = {
      previous_response_id: id,
      input: "Second",
      instructions: "Be brief.",
      tools: [WEATHER],
    };

    const counted = await count(callsign, body);
    expect(engine.generations).toHaveLength(1);
    const { input_tokens } = (await callsign.create(body)).usage;
    expect(counted).toEqual([input_tokens, "exact"]);
    expect(await count(callsign, { ...body, input: `Second${" x".repeat(1000)}` })).toEqual([
      input_tokens + 1000,
      "exact",
    ]);
  });

  it.each([
    ["chat", { count: 42 }, "/tokenize", { messages: [user("Hi")], tools: [{ type: "function" }] }],
    [
      "responses",
      { input_tokens: 42 },
      "/v1/responses/input_tokens",
      { input: [{ role: "user" }], tools: [WEATHER] },
    ],
  ])("asks a %s engine that can count", async (protocol, answer, url, body) => {
    const { callsign, engine } = await startWithEngine([status(200, answer)], {
      upstream: { protocol },
    });
    expect(await count(callsign, { input: "Hi", tools: [WEATHER] })).toEqual([42, "exact"]);
    expect(engine.requests).toMatchObject([{ url, body }]);
  });

  it.each([
    ["has no such route", status(404, { detail: "Not Found" })],
    ["fails", status(500, "Oops")],
    ["hangs up", (response) => response.destroy()],
    ["answers with a page", status(200, "<html>")],
  ])("is an estimate, and says so, when the engine %s", async (_, answer) => {
    const { callsign } = await startWithEngine([answer]);
    const image = {
      type: "input_image",
      image_url: `data:image/png;base64,${"A".repeat(100_000)}`,
    };
    const input = [user([{ type: "input_text", text: "x".repeat(400) }, image])];
    expect(await count(callsign, { input })).toEqual([1104, "estimate"]);
  });

  it("refuses what the turn would", async () => {
    const { callsign } = await startWithEngine();
    const bodies = [{ input: [output("none")] }, { previous_response_id: "resp_none" }, {}];
    for (const body of bodies) {
      expect(
        (await callsign.request("POST", "/v1/responses/input_tokens", { model: "m", ...body }))
          .status,
      ).toBe(400);
    }
  });
});
