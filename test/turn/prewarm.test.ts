import { describe, expect, it } from "vitest";
import { BACKENDS, inOrder } from "../support/backends.ts";
import { HISTORIES } from "../support/histories.ts";
import { user, WEATHER } from "../support/items.ts";
import { CREATED, message, replyOf, terminal } from "../support/responses-frames.ts";
import { startResponses } from "../support/responses-upstream.ts";

const prompt_cache_options = { prewarm: true };

describe.each(BACKENDS)("a prewarm on $backend", ({ backend, start, says, promptOf }) => {
  it.each(HISTORIES)("has no output, and is continued in $history", async ({ begin }) => {
    const { callsign, engine } = await start([says()]);
    const turn = await begin(callsign);
    const warm = await turn({ input: [user("The manual")], prompt_cache_options });

    expect(warm).toMatchObject({ status: "completed", output: [] });
    expect(engine.generations ?? engine.requests).toHaveLength(backend === "responses" ? 1 : 0);
    await turn({ input: [user("Go")] });
    expect(promptOf(engine)).toMatch(inOrder("The manual", "Go"));
    expect(promptOf(engine)).not.toContain("Sunny.");
  });
});

describe("a prewarm on a Responses upstream", () => {
  it("is passed on with its tools, needs no input or call, and reports its usage", async () => {
    const { callsign, engine } = await startResponses([[CREATED, terminal([])]]);
    const request = { instructions: "Be brief.", tools: [WEATHER], prompt_cache_options };
    const response = await callsign.create({ ...request, tool_choice: "required" });

    expect(engine.lastBody).toMatchObject(request);
    expect(response).toMatchObject({ status: "completed", usage: { input_tokens: 10 } });
  });

  it("is not sent to a plain engine, which would generate", async () => {
    const upstream = { hosted_tools: false };
    const { callsign, engine } = await startResponses([replyOf(message())], { upstream });
    expect((await callsign.create({ input: "Hi", prompt_cache_options })).output).toEqual([]);
    expect(engine.requests).toEqual([]);
  });
});
