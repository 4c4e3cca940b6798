import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { callsReply, finish, think } from "../support/chat-frames.ts";
import { callsOf, textOf, typesOf } from "../support/items.ts";
import { ASK, leaked, runnable, saysInPieces } from "./look.ts";

// What must hold for the whole pipeline, seen through HTTP. The scanner and the mender have
// properties of their own, which run many more cases.

const RUNS = { seed: 15, numRuns: 80 };

const awkward = fc.constantFrom(
  '"',
  "\\",
  "}",
  ",}",
  "\n",
  "3",
  "[]",
  "é",
  "</tool_call>",
  "```",
  " ",
);
const texts = fc.array(awkward, { maxLength: 6 }).map((pieces) => pieces.join(""));
const validArguments = fc
  .tuple(
    fc.record(
      { q: texts, limit: fc.integer(), tags: fc.option(fc.array(texts)) },
      { requiredKeys: ["q"] },
    ),
    fc.constantFrom(undefined, 1, "\t"),
  )
  .map(([value, indent]) => JSON.stringify(value, null, indent));
const offsets = fc.array(fc.nat(), { maxLength: 12 });

describe("the pipeline", () => {
  it("never changes a valid call, whether it is structured or leaked", async () => {
    const { callsign, engine } = await startWithEngine();
    await fc.assert(
      fc.asyncProperty(validArguments, offsets, fc.boolean(), async (given, cuts, isLeaked) => {
        engine.answer(isLeaked ? saysInPieces(leaked(given), cuts) : callsReply(["look", given]));
        const { response } = await callsign.stream(ASK);
        expect(response.output).toMatchObject([{ status: "completed", arguments: given }]);
      }),
      RUNS,
    );
    expect(Object.keys(await callsign.repairs())).toEqual(["call_recovered"]);
  });

  it("never releases a prefix of a valid call, however the engine says that it ended", async () => {
    const { callsign, engine } = await startWithEngine();
    const reasons = fc.constantFrom("stop", "tool_calls", "length");
    const places = fc.constantFrom("call", "text", "reasoning");

    await fc.assert(
      fc.asyncProperty(
        validArguments,
        fc.nat(),
        reasons,
        places,
        async (given, at, reason, place) => {
          const prefix = given.slice(0, 1 + (at % (given.length - 1)));
          const markup = `<tool_call>{"name":"look","arguments":${prefix}`;
          const frames = {
            call: callsReply(["look", prefix]).slice(0, 1),
            text: saysInPieces(markup, [], []),
            reasoning: [think(markup)],
          };
          engine.answer([...frames[place], ...finish(reason)]);
          expect(runnable((await callsign.stream(ASK)).response)).toEqual([]);
        },
      ),
      RUNS,
    );
  });

  it("passes on prose, code and quoted examples byte for byte, however they are chunked", async () => {
    const { callsign, engine } = await startWithEngine();
    const piece = fc.constantFrom(
      "Some prose. ",
      "\n",
      "a < b && c[0] > {d}",
      "<tool_call>",
      "<function=look>",
      "[TOOL_CALLS]",
      "[look(q='a')] is Python. ",
      `\n\`\`\`\n${leaked()}\n\`\`\`\n`,
      `\`${leaked()}\``,
      `${leaked()} is an example.`,
      '{"name": "look"}',
    );
    const prose = fc
      .array(piece, { minLength: 1, maxLength: 8 })
      .map((each) => `Well: ${each.join("")}`);

    await fc.assert(
      fc.asyncProperty(prose, offsets, async (text, cuts) => {
        engine.answer(saysInPieces(text, cuts));
        const { response } = await callsign.stream(ASK);
        expect([typesOf(response.output), textOf(response)]).toEqual([["message"], text]);
        expect(callsOf(response)).toEqual([]);
      }),
      RUNS,
    );
  });
});
