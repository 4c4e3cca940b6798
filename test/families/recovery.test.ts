import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { finish, say, think } from "../support/chat-frames.ts";
import { callsOf } from "../support/items.ts";
import { chunksOf, pairsOf } from "./read.ts";
import { CALLS, TOOLS, WRITERS } from "./samples.ts";

const calls = CALLS["several calls"];

async function outputOf(frames) {
  const { callsign } = await startWithEngine([[...frames, ...finish()]]);
  const { response } = await callsign.stream({ input: "Hi", tools: TOOLS });
  expect(response.status).toBe("completed");
  return [response.output.map(({ type }) => type), pairsOf(callsOf(response))];
}

describe("a client of an engine that has no parser", () => {
  it.each(Object.keys(WRITERS))(
    "gets the calls that a %s model wrote, and no text",
    async (family) => {
      const frames = chunksOf(WRITERS[family](calls), 4).map(say);
      expect(await outputOf(frames)).toEqual([calls.map(() => "function_call"), calls]);
    },
  );

  it("gets a call that begins with its name, because its tags were stripped", async () => {
    const frames = [think("Hm."), ...["lo", "ok", '{"q": "pears"}'].map(say)];
    expect(await outputOf(frames)).toEqual([["reasoning", "function_call"], CALLS["one call"]]);
  });
});
